/* The result of every spanbridge call that can fail. */
#ifndef SPANBRIDGE_STATUS_H
#define SPANBRIDGE_STATUS_H

typedef enum spb_status {
    SPB_OK = 0,
    SPB_ERR_MEMORY,  /* An allocation failed. */
    SPB_ERR_CONFIG,  /* An option, variable or argument is wrong. */
    SPB_ERR_INPUT,   /* A record is broken. */
    SPB_ERR_FORMAT,  /* The input is sound, but is no trace in a format that we read. */
    SPB_ERR_LIMIT,   /* A stated limit was passed. */
    SPB_ERR_IO,      /* A file could not be read or written. */
    SPB_ERR_TIMEOUT, /* A deadline passed. */
    SPB_ERR_STOPPED  /* The work was ended early. */
} spb_status;

#endif

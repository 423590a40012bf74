/* Threads, and waiting until a deadline. */
#ifndef SPB_BASE_THREAD_H
#define SPB_BASE_THREAD_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

/* The thread takes no signals: those are the application's, and a broken connection must raise none. */
bool spb_start_thread(pthread_t *thread, void *(*work)(void *), void *argument);

/* The cores that this process may run on. */
int spb_core_count(void);

/* Condition variables whose deadlines are in spb_ticks. The wait gives false once the deadline has passed. */
void spb_cond_init(pthread_cond_t *cond);
bool spb_cond_wait_until(pthread_cond_t *cond, pthread_mutex_t *lock, int64_t deadline);

#endif

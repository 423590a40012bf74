#include "view/columns.h"

#include <stdio.h>

#include "base/number.h"
#include "base/utf8.h"

enum {
    MOST_COLUMNS = 12,
    WIDEST_CELL = 72,
    GUTTER = 2
};

/* Close enough for the scripts and emoji that names have, and independent of the locale. */
static size_t columns_of(uint32_t c) {
    if ((c >= 0x300 && c < 0x370) || (c >= 0x200B && c <= 0x200F) || (c >= 0xFE00 && c <= 0xFE0F))
        return 0;
    bool wide = (c >= 0x1100 && c < 0x1160) || (c >= 0x2E80 && c < 0xA4D0) || (c >= 0xAC00 && c < 0xD7A4) ||
                (c >= 0xF900 && c < 0xFB00) || (c >= 0xFF01 && c <= 0xFF60) ||
                (c >= 0x1F300 && c < 0x1FB00) || (c >= 0x20000 && c < 0x40000);
    return wide ? 2 : 1;
}

size_t spb_add_cell(spb_buffer *out, spb_str text, size_t most) {
    size_t at = out->len, width = 0, cut_at = at, cut_width = 0;
    spb_add_printable(out, text.len > most ? spb_utf8_prefix(text, 4 * most + 4, SIZE_MAX) : text);
    while (at < out->len && out->status == SPB_OK) {
        uint32_t c = (unsigned char)out->data[at];
        at += c < 0x80 ? 1 : spb_utf8_decode((spb_str){out->data + at, out->len - at}, &c);
        width += c < 0x300 ? 1 : columns_of(c);
        if (width < most) {
            cut_at = at;
            cut_width = width;
        } else if (width > most) {
            out->len = cut_at;
            spb_buffer_add_cstr(out, most ? "…" : "");
            return cut_width + (most > 0);
        }
    }
    return width;
}

void spb_add_blanks(spb_buffer *out, size_t count) {
    char *at = spb_buffer_reserve(out, count);
    if (at) {
        memset(at, ' ', count);
        out->len += count;
    }
}

static spb_str cell_text(const cJSON *cell, bool heading, char digits[SPB_NUMBER_TEXT]) {
    if (heading)
        return spb_cstr(cell->string);
    if (!cJSON_IsNumber(cell))
        return cJSON_IsString(cell) ? spb_cstr(cell->valuestring)
               : cJSON_IsBool(cell) ? spb_cstr(cJSON_IsTrue(cell) ? "yes" : "no")
                                    : SPB_STR("-");
    bool milliseconds = spb_str_ends(spb_cstr(cell->string), SPB_STR("_ms"));
    snprintf(digits, SPB_NUMBER_TEXT, milliseconds ? "%.1f" : "%.15g", cell->valuedouble);
    return spb_cstr(digits);
}

/* Only measures, unless `draw`. Numbers stand to the right. */
static void add_row(spb_buffer *out, const cJSON *row, bool heading, size_t *widths, bool draw) {
    char digits[SPB_NUMBER_TEXT];
    size_t column = 0, owed = GUTTER;
    for (const cJSON *cell = row->child; cell && column < MOST_COLUMNS; cell = cell->next, column++) {
        spb_str text = cell_text(cell, heading, digits);
        size_t before = out->len, width = spb_add_cell(out, text, WIDEST_CELL);
        out->len = before;
        widths[column] = width > widths[column] ? width : widths[column];
        if (!draw)
            continue;
        size_t spare = widths[column] - width;
        if (!width) {
            owed += GUTTER + spare;
            continue;
        }
        spb_add_blanks(out, owed + (cJSON_IsNumber(cell) ? spare : 0));
        spb_add_cell(out, text, WIDEST_CELL);
        owed = GUTTER + (cJSON_IsNumber(cell) ? 0 : spare);
    }
    spb_buffer_add_cstr(out, draw ? "\n" : "");
}

void spb_add_table(spb_buffer *out, const cJSON *rows, int most_rows) {
    size_t widths[MOST_COLUMNS] = {0};
    if (!rows || !rows->child)
        return;
    for (int draw = 0; draw < 2; draw++) {
        add_row(out, rows->child, true, widths, draw);
        int count = 0;
        for (const cJSON *row = rows->child; row && count++ < most_rows; row = row->next)
            add_row(out, row, false, widths, draw);
    }
    if (cJSON_GetArraySize(rows) > most_rows)
        spb_buffer_printf(out, "  and %d more; --json lists them\n", cJSON_GetArraySize(rows) - most_rows);
}

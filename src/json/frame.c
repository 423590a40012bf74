#include "json/frame.h"

#include "base/simd.h"
#include "json/parse.h"

#define BYTE_ORDER_MARK SPB_STR("\xEF\xBB\xBF")

enum {
    BLOCK = 64,
    LONGEST_SCALAR = 1 << 20
};

/* One bit for each byte of a block. Marks are brackets and line ends. */
typedef struct block_bits {
    uint64_t quotes, backslashes, marks;
} block_bits;

/* Classifies a block `width` bytes at a time. '[' with that bit set is '{', and ']' is '}'. */
#define CLASSIFY(bytes, width, vector, lane_bits)                                                        \
    block_bits bits = {0};                                                                               \
    _Pragma("GCC unroll 4") for (int at = 0; at < BLOCK; at += (width)) {                                \
        vector part;                                                                                     \
        memcpy(&part, (bytes) + at, sizeof part);                                                        \
        bits.quotes |= lane_bits(part == '"') << at;                                                     \
        bits.backslashes |= lane_bits(part == '\\') << at;                                               \
        bits.marks |= lane_bits(((part | 0x20) == '{') | ((part | 0x20) == '}') | (part == '\n')) << at; \
    }                                                                                                    \
    return bits

typedef block_bits classifier(const char *bytes);

static inline block_bits classify(const char *bytes) {
    CLASSIFY(bytes, 16, spb_bytes16, spb_lane_bits);
}

/* The bytes that an escape consumes. `carry` links one block to the next. Adding its first bit to a run of
 * backslashes carries to the byte after the run, which is escaped if the two differ in parity. */
SPB_HOT uint64_t escaped_bytes(uint64_t backslashes, uint64_t *carry) {
    const uint64_t even = 0x5555555555555555U;
    uint64_t escaped = *carry, after_odd_start;
    backslashes &= ~escaped;
    uint64_t starts = backslashes & ~(backslashes << 1);
    *carry = __builtin_add_overflow(backslashes, starts & ~even, &after_odd_start);
    uint64_t after_even_start = backslashes + (starts & even);
    return escaped | (((after_even_start & ~even) | (after_odd_start & even)) & ~backslashes);
}

/* Whether the line after `newline` starts an object where JSON allows none. */
static bool starts_stray_object(spb_str text, size_t newline) {
    if (newline + 1 >= text.len || text.ptr[newline + 1] != '{')
        return false;
    spb_str before = spb_str_trim(spb_str_head(text, newline));
    return before.len && !spb_is_one_of(before.ptr[before.len - 1], "[,:");
}

SPB_HOT spb_frame_kind follow_line_end(spb_record_scan *scan, spb_str text, size_t at, bool in_string) {
    if (in_string)
        return SPB_FRAME_OPEN_STRING;
    if (scan->depth > SPB_MAX_DEPTH) /* Bounds how often unclosed lines are scanned again. */
        return SPB_FRAME_TOO_DEEP;
    if (scan->mismatched || starts_stray_object(text, at))
        return SPB_FRAME_CUT_SHORT;
    scan->lines++;
    return SPB_FRAME_NEED_MORE;
}

/* In ASCII, bit 1 of a bracket says that it opens, and bit 5 that it is curly. */
SPB_HOT spb_frame_kind follow_bracket(spb_record_scan *scan, char bracket) {
    bool opens = bracket & 2, curly = bracket & 32;
    uint64_t level = scan->depth - !opens < 64 ? UINT64_C(1) << (scan->depth - !opens) : 0;
    scan->mismatched |= !opens && ((scan->curly ^ (curly ? level : 0)) & level);
    scan->curly = (scan->curly & ~level) | (curly ? level : 0);
    scan->depth += opens ? 1 : -1;
    return scan->depth ? SPB_FRAME_NEED_MORE : SPB_FRAME_RECORD;
}

/* Follows the marks among the first `size` bytes of a block. On a verdict, `scan->at` is just past the
 * deciding byte. */
SPB_HOT spb_frame_kind scan_block(spb_record_scan *scan, spb_str text, block_bits bits, size_t size) {
    uint64_t quotes = bits.quotes & ~escaped_bytes(bits.backslashes, &scan->escaped);
    for (uint64_t marks = size < BLOCK ? bits.marks & ((UINT64_C(1) << size) - 1) : bits.marks; marks;
         marks &= marks - 1) {
        size_t at = scan->at + (size_t)__builtin_ctzll(marks);
        bool in_string = scan->in_string ^ __builtin_parityll(quotes & (marks ^ (marks - 1)));
        spb_frame_kind verdict = SPB_FRAME_NEED_MORE;
        if (text.ptr[at] == '\n')
            verdict = follow_line_end(scan, text, at, in_string);
        else if (!in_string)
            verdict = follow_bracket(scan, text.ptr[at]);
        if (verdict != SPB_FRAME_NEED_MORE) {
            scan->at = at + 1;
            return verdict;
        }
    }
    scan->in_string ^= __builtin_parityll(quotes);
    scan->at += BLOCK;
    return SPB_FRAME_NEED_MORE;
}

/* Scans on to the record's end. Without a verdict, `saved` is left before the last block, which more text
 * may yet fill. */
SPB_HOT spb_frame_kind scan_with(classifier *classify_block, spb_record_scan *saved, spb_str text) {
    spb_record_scan scan = *saved;
    spb_frame_kind verdict = SPB_FRAME_NEED_MORE;
    while (verdict == SPB_FRAME_NEED_MORE && text.len - scan.at > BLOCK)
        verdict = scan_block(&scan, text, classify_block(text.ptr + scan.at), BLOCK);
    *saved = scan;
    if (verdict == SPB_FRAME_NEED_MORE && (verdict = scan_block(&scan, text, classify(text.ptr + scan.at),
                                                                text.len - scan.at)) != SPB_FRAME_NEED_MORE)
        *saved = scan;
    return verdict;
}

#ifdef SPB_WIDE
SPB_WIDE static inline block_bits classify_wide(const char *bytes) {
    CLASSIFY(bytes, 32, spb_bytes32, spb_wide_lane_bits);
}

SPB_WIDE static spb_frame_kind scan_wide(spb_record_scan *saved, spb_str text) {
    return scan_with(classify_wide, saved, text);
}
#endif

static spb_frame_kind scan_record(spb_record_scan *saved, spb_str text) {
#ifdef SPB_WIDE
    if (spb_has_wide_vectors())
        return scan_wide(saved, text);
#endif
    return scan_with(classify, saved, text);
}

static void pass_byte(spb_framer *framer, spb_str *text) {
    char c = text->ptr[0];
    framer->lines += c == '\n';
    framer->column = c == '\n' ? 0 : framer->column + 1;
    framer->line_has_text = c != '\n' && (framer->line_has_text || !spb_is_space(c));
    *text = spb_str_from(*text, 1);
}

/* Passes over text until a line starts an object no further in than the last record did. */
static void recover(spb_framer *framer, spb_str *text) {
    while (text->len) {
        if (framer->line_has_text) {
            const char *newline = memchr(text->ptr, '\n', text->len);
            *text = spb_str_from(*text, newline ? (size_t)(newline - text->ptr) : text->len);
            if (!newline)
                return;
        } else if ((text->ptr[0] == '{' && framer->column <= framer->record_column) ||
                   (spb_is_one_of(text->ptr[0], "[]\xEF") && framer->column == 0)) {
            framer->recovering = false;
            return;
        }
        pass_byte(framer, text);
    }
}

static spb_frame broken(spb_framer *framer, spb_frame_kind kind, uint64_t lines_in) {
    framer->recovering = framer->line_has_text = true;
    framer->scan = (spb_record_scan){0};
    return (spb_frame){.kind = kind, .line = framer->lines + lines_in + 1};
}

/* Gives up on a record, but goes on counting its brackets, so that the next record on its line is found. */
static spb_frame pass_large(spb_framer *framer) {
    framer->passing_large = true;
    return (spb_frame){.kind = SPB_FRAME_TOO_LARGE, .line = framer->lines + 1};
}

static void pass_scanned(spb_framer *framer, spb_str *text) {
    *text = spb_str_from(*text, framer->scan.at);
    framer->lines += framer->scan.lines;
    framer->line_has_text = true;
    framer->scan.at = framer->scan.lines = 0;
}

/* Gives false while the large record goes on past the text. */
static bool pass_rest_of_large(spb_framer *framer, spb_str *text, bool last) {
    spb_frame_kind verdict = scan_record(&framer->scan, *text);
    bool broke_at_line_end = verdict != SPB_FRAME_RECORD && verdict != SPB_FRAME_NEED_MORE;
    framer->scan.at -= broke_at_line_end;
    pass_scanned(framer, text);
    if (verdict == SPB_FRAME_NEED_MORE && !last)
        return false;
    framer->passing_large = false;
    framer->recovering = verdict != SPB_FRAME_RECORD;
    framer->scan = (spb_record_scan){0};
    return true;
}

static spb_frame take_record(spb_framer *framer, spb_str *text, bool last) {
    if (!framer->line_has_text)
        framer->record_column = framer->column;
    spb_frame_kind verdict = scan_record(&framer->scan, *text);
    if (verdict == SPB_FRAME_RECORD) {
        spb_frame frame = {framer->scan.at > SPB_MAX_RECORD_SIZE ? SPB_FRAME_TOO_LARGE : verdict,
                           spb_str_head(*text, framer->scan.at), framer->lines + 1};
        pass_scanned(framer, text);
        framer->scan = (spb_record_scan){0};
        return frame;
    }
    if (verdict != SPB_FRAME_NEED_MORE)
        return broken(framer, verdict, verdict == SPB_FRAME_OPEN_STRING ? framer->scan.lines : 0);
    if (text->len > SPB_MAX_RECORD_SIZE)
        return framer->scan.lines ? broken(framer, SPB_FRAME_TOO_LARGE, 0) : pass_large(framer);
    if (!last)
        return (spb_frame){.kind = SPB_FRAME_NEED_MORE};
    framer->open_arrays = 0; /* One cut is one fault. */
    return broken(framer, SPB_FRAME_CUT_SHORT, 0);
}

/* The length of the string or bare word at the start. It reaches the text's end if it may go on. */
static size_t scalar_length(spb_str text) {
    size_t len = 1;
    if (text.ptr[0] != '"') {
        while (len < text.len && (spb_is_alnum(text.ptr[len]) || spb_is_one_of(text.ptr[len], "+-.")))
            len++;
        return len;
    }
    while (len < text.len && text.ptr[len] != '"' && text.ptr[len] != '\n')
        len += text.ptr[len] == '\\' && len + 1 < text.len && text.ptr[len + 1] != '\n' ? 2 : 1;
    return len < text.len ? len + (text.ptr[len] == '"') : text.len;
}

static bool is_scalar(spb_str token) {
    if (token.ptr[0] == '"')
        return token.len > 1 && token.ptr[token.len - 1] == '"';
    spb_str_strip(&token, SPB_STR("-"));
    return token.len && (spb_is_digit(token.ptr[0]) || spb_word_in(token, "true|false|null|nan|infinity"));
}

static spb_frame take_scalar(spb_framer *framer, spb_str *text, bool last) {
    size_t len = scalar_length(*text), next = len;
    while (next < text->len && (text->ptr[next] == ' ' || text->ptr[next] == '\t'))
        next++;
    if (next == text->len && !last && len < LONGEST_SCALAR)
        return (spb_frame){.kind = SPB_FRAME_NEED_MORE};
    if (!is_scalar(spb_str_head(*text, len)) ||
        (next < text->len && !spb_is_one_of(text->ptr[next], ",]\r\n")))
        return broken(framer, SPB_FRAME_NOT_JSON, 0);
    *text = spb_str_from(*text, len);
    framer->line_has_text = true;
    return (spb_frame){.kind = SPB_FRAME_SCALAR, .line = framer->lines + 1};
}

/* Passes what may stand between records. Files that were joined bring their byte order marks along. */
static void pass_separators(spb_framer *framer, spb_str *text) {
    while (text->len) {
        char c = text->ptr[0];
        if (c == '[')
            framer->open_arrays++;
        else if (c == ']')
            framer->open_arrays -= framer->open_arrays > 0;
        else if (spb_str_strip(text, BYTE_ORDER_MARK))
            continue;
        else if (!spb_is_space(c) && c != ',' && c != '\x1E')
            return;
        pass_byte(framer, text);
    }
}

spb_frame spb_frame_next(spb_framer *framer, spb_str *text, bool last) {
    if (framer->passing_large && !pass_rest_of_large(framer, text, last))
        return (spb_frame){.kind = SPB_FRAME_NEED_MORE};
    if (framer->recovering)
        recover(framer, text);
    pass_separators(framer, text);
    if (text->len && (last || !spb_str_starts(BYTE_ORDER_MARK, *text)))
        return text->ptr[0] == '{' ? take_record(framer, text, last) : take_scalar(framer, text, last);
    if (!last)
        return (spb_frame){.kind = SPB_FRAME_NEED_MORE};
    bool unclosed = framer->open_arrays && !framer->recovering;
    framer->open_arrays = 0;
    return (spb_frame){.kind = unclosed ? SPB_FRAME_OPEN_ARRAY : SPB_FRAME_END, .line = framer->lines + 1};
}

const char *spb_frame_fault(spb_frame_kind kind) {
    switch (kind) {
    case SPB_FRAME_CUT_SHORT:
        return "the record is cut short, or its brackets do not match; mend or remove it";
    case SPB_FRAME_OPEN_STRING:
        return "the line ends inside a string: the record is cut short or has a stray quote; complete or "
               "remove it";
    case SPB_FRAME_OPEN_ARRAY:
        return "the array of records never closes, so the file may be cut short; check that it is whole";
    case SPB_FRAME_TOO_DEEP:
        return "the record is nested deeper than the limit of 512 levels";
    case SPB_FRAME_TOO_LARGE:
        return "the record is larger than the limit of 256 MiB; write its traces as an array or as JSON "
               "Lines";
    default:
        return "not JSON where a record should start; remove or mend this text";
    }
}

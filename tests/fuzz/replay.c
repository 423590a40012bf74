/* Runs the kept inputs, FOLDER/TARGET/NAME, through their targets. Any compiler can build this. */
#include "base/file.h"
#include "base/walk.h"
#include "fuzz.h"

int main(int count, char **arguments) {
    spb_arena arena = {0};
    spb_list folders = {0};
    spb_walk walk = {.roots = &folders};
    spb_walked file;
    spb_error error;
    int inputs = 0;
    REQUIRE(count == 2);
    spb_list_add(&folders, &arena, SPB_STR(""), spb_cstr(arguments[1]));
    for (; spb_walk_next(&walk, &file, &error) == SPB_OK && file.path; inputs++) {
        spb_buffer bytes = {0};
        spb_str below = spb_cstr(file.path + strlen(arguments[1]) + 1);
        puts(below.ptr);
        fflush(stdout);
        REQUIRE(spb_read_file(file.path, &bytes, &error) == SPB_OK);
        fuzz_run(spb_arena_copy(&arena, spb_str_split(&below, '/')).ptr, spb_buffer_view(&bytes));
        spb_buffer_free(&bytes);
    }
    spb_walk_free(&walk);
    spb_arena_free(&arena);
    REQUIRE(inputs > 0);
    return 0;
}

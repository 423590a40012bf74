# Embeds the files of the trace page (src/view/page) in the program. The build runs this file as a script.
set(page_folder ${CMAKE_CURRENT_LIST_DIR}/../src/view/page)
# Each script uses only those before it.
set(page_scripts values.js rows.js panel.js waterfall.js traces.js main.js)

if(NOT CMAKE_SCRIPT_MODE_FILE)
    set(page_files page.html page.css ${page_scripts})
    list(TRANSFORM page_files PREPEND ${page_folder}/)
    add_custom_command(
        OUTPUT page_files.c
        COMMAND ${CMAKE_COMMAND} -DOUTPUT=page_files.c -P ${CMAKE_CURRENT_LIST_FILE}
        DEPENDS ${page_files} ${CMAKE_CURRENT_LIST_FILE}
        COMMENT "Embedding the trace page")
    target_sources(spanbridge_program PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/page_files.c)
    return()
endif()

# Browsers hash a script after they have turned CRLF into LF, which file(READ) does too.
function(embed name)
    set(text "")
    foreach(file IN LISTS ARGN)
        file(READ ${page_folder}/${file} part)
        string(APPEND text "${part}")
    endforeach()
    string(HEX "${text}" digits)
    string(REGEX REPLACE "(..)" "0x\\1," bytes "${digits}")
    file(APPEND ${OUTPUT} "static const unsigned char ${name}[] = {${bytes}};\n"
                          "const spb_str spb_page_${name} = {(const char *)${name}, sizeof ${name}};\n")
endfunction()

file(WRITE ${OUTPUT} "#include \"view/page.h\"\n")
embed(markup page.html)
embed(style page.css)
embed(script ${page_scripts})

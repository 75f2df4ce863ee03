# Writes the rule files FILES to OUTPUT as the tables that rules/shipped.h declares.

set(arrays "")
set(rows "")
set(cpu_rows "")
foreach(file IN LISTS FILES)
    string(MAKE_C_IDENTIFIER ${file} name)
    file(READ ${file} hex HEX)
    string(REGEX REPLACE "(..)" "0x\\1," bytes "${hex}")
    string(APPEND arrays "static const unsigned char ${name}[] = {${bytes}0};\n")
    set(row "    {\"${file}\", (const char *)${name}},\n")
    string(APPEND rows "${row}")
    if(file MATCHES "^cpu/")
        string(APPEND cpu_rows "${row}")
    endif()
endforeach()
file(WRITE ${OUTPUT} "#include \"rules/shipped.h\"\n${arrays}"
     "const OwRuleText ow_shipped_rules[] = {\n${rows}    {0, 0},\n};\n"
     "const OwRuleText ow_shipped_cpu_rules[] = {\n${cpu_rows}    {0, 0},\n};\n")

# Writes the rule files FILES to OUTPUT as the tables that rules/shipped.h describes: one of them
# all, and one for each of BACKENDS.

set(source "#include \"rules/shipped.h\"\n")
foreach(file IN LISTS FILES)
    string(MAKE_C_IDENTIFIER ${file} name)
    file(READ ${file} hex HEX)
    string(REGEX REPLACE "(..)" "0x\\1," bytes "${hex}")
    string(APPEND source "static const unsigned char ${name}[] = {${bytes}0};\n")
    set(row "    {\"${file}\", (const char *)${name}},\n")
    cmake_path(GET file PARENT_PATH folder)
    string(APPEND rows "${row}")
    string(APPEND rows_${folder} "${row}")
endforeach()
string(APPEND source "const OwRuleText ow_shipped_rules[] = {\n${rows}    {0, 0},\n};\n")
foreach(name IN LISTS BACKENDS)
    string(APPEND source
           "const OwRuleText ow_shipped_${name}_rules[] = {\n${rows_${name}}    {0, 0},\n};\n")
endforeach()
file(WRITE ${OUTPUT} "${source}")

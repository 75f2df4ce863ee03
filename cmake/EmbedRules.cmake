# Writes the rule files FILES to OUTPUT as the table that rules/shipped.h declares.

set(arrays "")
set(rows "")
foreach(file IN LISTS FILES)
    string(MAKE_C_IDENTIFIER ${file} name)
    file(READ ${file} hex HEX)
    string(REGEX REPLACE "(..)" "0x\\1," bytes "${hex}")
    string(APPEND arrays "static const unsigned char ${name}[] = {${bytes}0};\n")
    string(APPEND rows "    {\"${file}\", (const char *)${name}},\n")
endforeach()
file(WRITE ${OUTPUT} "#include \"rules/shipped.h\"\n${arrays}"
     "const OwRuleText ow_shipped_rules[] = {\n${rows}    {0, 0},\n};\n")

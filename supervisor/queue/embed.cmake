# Joins Lua files into one script and writes it as C, with the SHA-1 by which Redis will know it.
# Usage: cmake -DNAME=symbol -DOUT=path-without-suffix "-DPARTS=a.lua|b.lua" -P embed.cmake
string(REPLACE "|" ";" parts "${PARTS}")
set(script "")
foreach(part IN LISTS parts)
  file(READ "${part}" text)
  string(APPEND script "${text}\n")
endforeach()

# Kept for luacheck, and for finding the line that an error from Redis names.
file(WRITE "${OUT}.lua" "${script}")
file(SHA1 "${OUT}.lua" sha1)
file(READ "${OUT}.lua" hex HEX)
string(REGEX REPLACE "(..)" "0x\\1," bytes "${hex}")
file(WRITE "${OUT}.c"
  "#include \"supervisor/redis/request.h\"\n"
  "static const unsigned char body[] = {${bytes}};\n"
  "const struct script ${NAME} = { \"${sha1}\", { (const char *)body, sizeof body } };\n")

# The lower half of the C library, which `wcc` links into every program.
# after: toolchain
# files: posix

ls "$recipe"/posix/*.c | tr '\n' '\0' | each -0 wcc -D_GNU_SOURCE -Wall -Werror -c
war rcs libposix.a ./*.o
# The first link builds the rest of the library, which steps that run side by side would each do.
echo 'int main(void) { return 0; }' > empty.c
wcc empty.c -o empty.wasm

for name in x86_64-linux i686-pc-mingw32 arm64-apple-darwin20 riscv64-linux-musl wasm32-wasi sun4 amd64 mips-elf none-such a-b-c-d-e; do
  bash /usr/share/misc/config.sub $name 2>&1
  echo "status $?"
done
bash /usr/share/misc/config.guess --time-stamp
# With no compiler to ask, both go by uname. Only the processor may differ.
CC_FOR_BUILD=no_compiler_found bash /usr/share/misc/config.guess | sed 's/^[^-]*-[^-]*-//'

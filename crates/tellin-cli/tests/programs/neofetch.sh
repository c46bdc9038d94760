neofetch() { bash "$BIN/neofetch" --config none "$@" 2>&1; echo "status $?"; }
neofetch --version
neofetch --print_config | cksum
for distro in Debian arch_small NixOS; do neofetch --logo --ascii_distro $distro; done
SHELL=/bin/bash neofetch shell --shell_path on --shell_version off
neofetch cols --block_range 0 7

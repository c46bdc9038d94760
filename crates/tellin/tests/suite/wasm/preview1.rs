//! Each call of preview1, with its errors. `calls` explains the notation.
//!
//! The errors: 2 ACCES, 6 AGAIN, 8 BADF, 20 EXIST, 21 FAULT, 28 INVAL, 31 ISDIR, 32 LOOP, 37 NAMETOOLONG, 44 NOENT,
//! 54 NOTDIR, 55 NOTEMPTY, 57 NOTSOCK, 63 PERM, 70 SPIPE, 76 NOTCAPABLE. The rights 2 and 64 are to read and to write.

use tellin::{Policy, Sandbox};

use super::calls;

#[track_caller]
fn check(script: &str, lines: &str) -> Sandbox {
    let mut sandbox = Sandbox::builder().policy(Policy::new().hide("secret")).seed(1).build().unwrap();
    calls::check(&mut sandbox, script, lines);
    sandbox
}

#[test]
fn arguments_variables_clocks_and_randomness() {
    check(
        "env -i A=1 /usr/local/bin/calls x",
        r"args_sizes_get >4 >4 = 0 2 23
        args_get >4,4 >8,8,5,2 = 0 ? ? ? ? ? 120
        environ_sizes_get >4 >4 = 0 1 4
        environ_get >4 >4 = 0 ? 3226945
        args_get 65535 0 = 21
        clock_res_get 1 >8 = 0 1
        clock_res_get 4 >8 = 28
        clock_time_get 0 0L >8 = 0
        clock_time_get 2 0L >8 = 0
        clock_time_get 9 0L >8 = 28
        clock_time_get 0 0L 65530 = 21
        random_get <4 = 0
        random_get -1 2 = 21
        sched_yield = 0
        proc_raise 0 = 0
        proc_raise 16 = 0
        proc_raise 99 = 28",
    );
}

#[test]
fn a_file_is_written_read_and_sought_in() {
    let mut sandbox = check(
        "calls",
        r"path_open 3 0 'tmp/a 1 66L 0L 0 >4 = 0 4
        fd_write 4 [ab,cde] >4 = 0 5
        fd_tell 4 >8 = 0 5
        fd_seek 4 -4L 1 >8 = 0 1
        fd_seek 4 -9L 2 >8 = 28
        fd_seek 4 0L 3 >8 = 28
        fd_read 4 [1,2] >4 = 0 'b 'cd 3
        fd_pwrite 4 [X,Y] 0L >4 = 0 2
        fd_pread 4 [3,9] 0L >4 = 0 'XYc 'de 5
        fd_tell 4 >8 = 0 4
        fd_fdstat_set_flags 4 1 = 0
        fd_fdstat_get 4 >2,6,8,8 = 0 4 1
        fd_write 4 [f] >4 = 0 1
        fd_fdstat_set_flags 4 32 = 28
        fd_allocate 4 2L 2L = 0
        fd_allocate 4 6L 2L = 0
        fd_filestat_get 4 >8,8,8,8,8,8,8,8 = 0 ? ? 4 1 8
        fd_filestat_set_size 4 7L = 0
        fd_filestat_set_times 4 11L 22L 5 = 0
        fd_filestat_set_times 4 11L 22L 3 = 28
        fd_filestat_get 4 >8,8,8,8,8,8,8,8 = 0 ? ? 4 1 7 11 22
        fd_advise 4 0L 9L 2 = 0
        fd_advise 4 0L 9L 6 = 28
        fd_sync 4 = 0
        fd_datasync 4 = 0
        fd_write 4 #18446744073709551615 1 >4 = 21
        fd_write 4 [g] 65533 = 21
        fd_close 4 = 0
        fd_close 4 = 8
        fd_sync 4 = 8
        fd_seek 0 0L 0 >8 = 70",
    );
    assert_eq!(sandbox.read_file("/tmp/a").unwrap(), b"XYcdef\0");
}

#[test]
fn opening_has_its_errors_and_stays_within_its_directory() {
    check(
        "cd /tmp; mkdir -p d/e; echo text > d/f; ln -s f d/link; ln -s loop d/loop; calls",
        r"path_open 3 0 'tmp/d 2 0L 0L 0 >4 = 0 4
        path_open 4 0 'missing 0 2L 0L 0 >4 = 44
        path_open 4 0 'f 5 2L 0L 0 >4 = 20
        path_open 4 0 'f 2 2L 0L 0 >4 = 54
        path_open 4 0 'f/ 0 2L 0L 0 >4 = 54
        path_open 4 0 'e 2 66L 0L 0 >4 = 31
        path_open 4 0 'link 0 2L 0L 0 >4 = 32
        path_open 4 1 'loop 0 2L 0L 0 >4 = 32
        path_open 4 0 '../d/f 0 2L 0L 0 >4 = 76
        path_open 4 0 '/tmp/d/f 0 2L 0L 0 >4 = 76
        path_open 4 0 'f␀ 0 2L 0L 0 >4 = 28
        path_open 4 0 'secret 1 64L 0L 0 >4 = 2
        path_open 4 1 'e/.././link 0 2L 0L 0 >4 = 0 5
        path_open 5 0 'x 0 2L 0L 0 >4 = 54
        fd_write 5 [x] >4 = 8
        fd_read 4 [1] >4 = 8
        fd_seek 4 0L 0 >8 = 8
        path_open 4 0 'f 8 64L 0L 0 >4 = 0 6
        fd_read 6 [1] >4 = 8
        fd_read 5 [9] >4 = 0 ' 0
        path_rename 3 'tmp/d 3 'tmp/moved = 0
        path_filestat_get 4 0 'f >8,8,8,8,8,8,8,8 = 0 ? ? 4",
    );
}

#[test]
fn names_are_made_moved_and_removed() {
    check(
        "echo text > /tmp/f; calls",
        r"path_create_directory 3 'tmp/d/ = 0
        path_create_directory 3 'tmp/d = 20
        path_create_directory 3 'etc/d = 2
        path_symlink '../f 3 'tmp/d/link = 0
        path_symlink 'f 3 'tmp/d/link = 20
        path_symlink '/ 3 'tmp/root = 76
        path_symlink 'f 3 'tmp/slash/ = 44
        path_readlink 3 'tmp/d/link <9 >4 = 0 '../f 4
        path_readlink 3 'tmp/d/link <2 >4 = 0 '.. 2
        path_readlink 3 'tmp/f <9 >4 = 28
        path_link 3 1 'tmp/d/link 3 'tmp/twin = 0
        path_link 3 0 'tmp/d 3 'tmp/other = 63
        path_link 3 0 'tmp/f 3 'tmp/twin = 20
        path_filestat_set_times 3 0 'tmp/d/link 0L 33L 4 = 0
        path_filestat_set_times 3 0 'tmp/f 0L 33L 12 = 28
        path_filestat_get 3 0 'tmp/d/link >8,8,8,8,8,8,8,8 = 0 ? ? 7 1 4 ? 33
        path_filestat_get 3 1 'tmp/d/link >8,8,8,8,8,8,8,8 = 0 ? ? 4 2 5
        path_rename 3 'tmp/f 3 'tmp/d = 31
        path_rename 3 'tmp/d 3 'tmp/f = 54
        path_remove_directory 3 'tmp/d = 55
        path_remove_directory 3 'tmp/f = 54
        path_unlink_file 3 'tmp/d = 31
        path_unlink_file 3 'tmp/f/ = 54
        path_unlink_file 3 'tmp/d/link = 0
        path_remove_directory 3 'tmp/d/ = 0
        path_filestat_get 3 0 'tmp/d >8,8,8,8,8,8,8,8 = 44",
    );
}

#[test]
fn a_directory_is_listed_from_any_cookie_into_any_room() {
    check(
        "touch /tmp/a; calls",
        r"path_open 3 0 'tmp 2 0L 0L 0 >4 = 0 4
        fd_readdir 4 >8,8,4,4,1,8,8,4,4,2,8,8,4,4,1,9 85 0L >4 = 0 1 ? 1 3 46 2 ? 2 3 11822 3 ? 1 4 97 0 76
        fd_readdir 4 >8,2 10 2L >4 = 0 3 ? 10
        fd_readdir 4 >8 8 3L >4 = 0 0 0
        fd_readdir 0 >8 8 0L >4 = 54",
    );
}

#[test]
fn descriptors_are_preopened_renumbered_and_give_up_rights() {
    check(
        "echo text > /tmp/f; calls",
        r"fd_prestat_get 3 >4,4 = 0 0 1
        fd_prestat_dir_name 3 <1 = 0 '/
        fd_prestat_dir_name 3 <0 = 37
        fd_prestat_get 4 >4,4 = 8
        fd_prestat_get 0 >4,4 = 8
        fd_fdstat_get 3 >2,6,8,8 = 0 3 0 264240793 268435455
        path_open 3 0 'tmp/f 0 66L 0L 0 >4 = 0 4
        fd_renumber 4 9 = 8
        fd_renumber 4 0 = 0
        fd_tell 4 >8 = 8
        fd_fdstat_set_rights 0 2L 0L = 0
        fd_fdstat_set_rights 0 66L 0L = 76
        fd_write 0 [x] >4 = 76
        fd_read 0 [2] >4 = 0 'te 2
        fd_fdstat_set_rights 3 8192L 2L = 0
        path_open 3 0 'tmp/f 8 2L 0L 0 >4 = 76
        path_open 3 0 'tmp/f 0 2L 0L 0 >4 = 0 4
        fd_seek 4 1L 0 >8 = 76
        sock_accept 1 0 >4 = 57
        sock_recv 1 [1] 0 >4 >2 = 57
        sock_send 1 [x] 0 >4 = 57
        sock_shutdown 1 1 = 57
        sock_shutdown 9 1 = 8
        fd_close 3 = 0
        fd_prestat_get 3 >4,4 = 8",
    );
}

#[test]
fn polling_waits_for_the_first_of_its_events() {
    check(
        "{ sleep 5; echo late; } | calls",
        r"poll_oneoff #7,1,0,0,0,0,8,0,1,1000000,0,0 >8,2,6,8,8,32 2 >4 = 0 8 0 0 0 0 0 1
        fd_fdstat_set_flags 0 4 = 0
        fd_read 0 [4] >4 = 6
        poll_oneoff #7,1,0,0,0,0,8,0,1,9000000000,0,0 >8,2,6,8,8,32 2 >4 = 0 7 0 1 ? ? 0 1
        fd_read 0 [4] >4 = 0 'late 4
        poll_oneoff #7,2,1,0,0,0,8,1,9,0,0,0 >8,2,6,8,8,8,2,6,8,8 2 >4 = 0 7 0 2 ? 0 8 8 1 0 0 2
        poll_oneoff #7,0,0,1,0,1 >8,2,6,8,8 1 >4 = 0 7 0 0 0 0 1
        poll_oneoff 0 0 0 >4 = 28
        poll_oneoff 0 0 -1 >4 = 21",
    );
}

//! Users and groups, by the C library, so that every source in `nsswitch.conf` counts.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ffi::{CStr, CString, c_char};

/// Texts are kept for the life of the process, and each is asked for once.
#[derive(Default)]
pub(super) struct Accounts {
    users: RefCell<HashMap<u32, Option<&'static str>>>,
    groups: RefCell<HashMap<u32, Option<&'static str>>>,
    homes: RefCell<HashMap<Vec<u8>, Option<&'static str>>>,
    host_name: std::cell::OnceCell<&'static str>,
}

/// # Safety
/// `text` must be null or a C string.
unsafe fn keep(text: *const c_char) -> Option<&'static str> {
    // SAFETY: by the caller.
    let text = (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) })?;
    Some(text.to_str().ok()?.to_owned().leak())
}

// Each record is copied before the next lookup, and only the call's own thread makes any.
impl Accounts {
    pub(super) fn user_name(&self, uid: u32) -> Option<&'static str> {
        // SAFETY: as above.
        *self.users.borrow_mut().entry(uid).or_insert_with(|| unsafe { keep(libc::getpwuid(uid).as_ref()?.pw_name) })
    }

    pub(super) fn group_name(&self, gid: u32) -> Option<&'static str> {
        // SAFETY: as above.
        *self.groups.borrow_mut().entry(gid).or_insert_with(|| unsafe { keep(libc::getgrgid(gid).as_ref()?.gr_name) })
    }

    pub(super) fn home_directory(&self, user: &[u8]) -> Option<&'static str> {
        let name = CString::new(user).ok()?;
        // SAFETY: as above.
        let look = || unsafe { keep(libc::getpwnam(name.as_ptr()).as_ref()?.pw_dir) };
        *self.homes.borrow_mut().entry(user.to_vec()).or_insert_with(look)
    }

    pub(super) fn user_id(&self, name: &[u8]) -> Option<u32> {
        // SAFETY: as above.
        Some(unsafe { libc::getpwnam(CString::new(name).ok()?.as_ptr()).as_ref() }?.pw_uid)
    }

    pub(super) fn group_id(&self, name: &[u8]) -> Option<u32> {
        // SAFETY: as above.
        Some(unsafe { libc::getgrnam(CString::new(name).ok()?.as_ptr()).as_ref() }?.gr_gid)
    }

    pub(super) fn host_name(&self) -> &'static str {
        self.host_name.get_or_init(|| {
            let mut name = [0; 257];
            // SAFETY: the last byte stays NUL.
            unsafe { (libc::gethostname(name.as_mut_ptr(), 256) == 0).then(|| keep(name.as_ptr())) }
                .flatten()
                .unwrap_or("localhost")
        })
    }
}

//! Paths that cost the same to follow at any depth, for commands that cannot use a [`Walk`](super::walk::Walk).

use super::names;
use std::cell::OnceCell;
use std::ops::Deref;
use tellin_kernel::memory::Charge;
use tellin_kernel::{Errno, Place, Process};

/// The most components that a call follows below an operand. Most trees are not this deep, and pay nothing.
const STRIDE: usize = 16;
/// Linux's limit, which the real tools meet because they pass whole paths.
const LONGEST_PATH: usize = 4095;

/// A whole path, which it reads as, and a directory not far above its end for kernel calls to start from.
pub struct Route {
    path: Vec<u8>,
    /// That directory, and where the way from it starts in `path`.
    base: Option<(Place, usize)>,
    steps: usize,
    /// This directory itself, once it is the base of its entries.
    place: OnceCell<Option<Place>>,
    _charge: Charge,
}

impl Route {
    pub fn new(path: &[u8]) -> Result<Route, Errno> {
        Route::from_parts(path.to_vec(), None, 0)
    }

    fn from_parts(path: Vec<u8>, base: Option<(Place, usize)>, steps: usize) -> Result<Route, Errno> {
        Ok(Route { _charge: Charge::new(path.len() + size_of::<Route>())?, path, base, steps, place: OnceCell::new() })
    }

    /// The route to an entry of this directory.
    pub fn join(&self, process: &Process, name: &[u8]) -> Result<Route, Errno> {
        let path = names::join(&self.path, name);
        if self.steps >= STRIDE
            && let Some(place) = self.place.get_or_init(|| self.call(process, |way| process.place(way)).ok())
        {
            let start = path.len() - name.len();
            return Route::from_parts(path, Some((place.clone(), start)), 1);
        }
        Route::from_parts(path, self.base.clone(), self.steps + 1)
    }

    /// Gives `call` a path to the file. Other relative paths mean nothing meanwhile, as the process may have moved.
    pub fn call<T>(&self, process: &Process, call: impl FnOnce(&[u8]) -> T) -> T {
        let Some((place, start)) = self.base.as_ref().filter(|_| self.path.len() <= LONGEST_PATH) else {
            return call(&self.path);
        };
        let home = process.move_to(place.clone());
        let result = call(&self.path[*start..]);
        process.move_to(home);
        result
    }
}

impl Deref for Route {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.path
    }
}

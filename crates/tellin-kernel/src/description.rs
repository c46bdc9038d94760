//! Open file descriptions: what descriptors refer to, and share an offset through.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use crate::broker::Broker;
use crate::filesystem::{MemoryFile, Node, ProvidedFile};
use crate::memory::{Buffer, Charge};
use crate::pipe::Pipe;
use crate::{OpenFlags, Stream};

/// A reference to an open file description. The description is closed when the last reference goes.
#[derive(Clone)]
pub struct Handle(pub(crate) Rc<Description>);

pub(crate) struct Description {
    pub(crate) object: Object,
    pub(crate) flags: OpenFlags,
    pub(crate) offset: Cell<u64>,
    /// The real file that it is, or has been promoted to. Once this is set, `object` and `offset` are not used.
    pub(crate) real: std::cell::OnceCell<Rc<crate::real::RealFile>>,
    _charge: Charge,
}

pub(crate) enum Object {
    File(MemoryFile),
    Provided(Box<ProvidedFile>),
    Directory(Node),
    /// A pipe, or with its node a fifo.
    Pipe(Rc<Pipe>, Option<Node>),
    /// Fixed text: a here-document, or with its node an entry of `/proc`.
    Bytes(Buffer, Option<Node>),
    Device(Device, Node),
    Input(Input),
    Output(Stream),
    /// A file that was real from the start.
    Real,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Device {
    Null,
    Zero,
    Random,
}

/// The host's standard input, with what has been read ahead of the sandbox's processes.
pub(crate) struct Input {
    pub(crate) broker: Rc<Broker>,
    pub(crate) ahead: RefCell<Buffer>,
    pub(crate) start: Cell<usize>,
}

impl Input {
    pub(crate) fn unread(&self) -> usize {
        self.ahead.borrow().len() - self.start.get()
    }
}

impl Drop for Input {
    fn drop(&mut self) {
        if self.unread() > 0 {
            self.broker.give_back_input(self.unread());
        }
    }
}

impl Handle {
    pub(crate) fn new(object: Object, flags: OpenFlags) -> Handle {
        if let Object::Pipe(pipe, _) = &object {
            pipe.count_end(flags.reads(), flags.writes(), true);
        }
        Handle(Rc::new(Description {
            object,
            flags,
            offset: Cell::new(0),
            real: Default::default(),
            _charge: Charge::noted(256),
        }))
    }

    /// A description that reads these bytes, as for a here-document.
    pub fn from_bytes(bytes: Buffer) -> Handle {
        Handle::new(Object::Bytes(bytes, None), OpenFlags::READ)
    }

    /// Whether both refer to the same description.
    pub fn is_same(&self, other: &Handle) -> bool {
        Rc::ptr_eq(&self.0, &other.0)
    }

    pub fn is_readable(&self) -> bool {
        self.0.flags.reads()
    }

    pub fn is_writable(&self) -> bool {
        self.0.flags.writes()
    }

    pub fn is_appending(&self) -> bool {
        self.0.flags.contains(OpenFlags::APPEND)
    }
}

impl std::fmt::Debug for Handle {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_tuple("Handle").field(&self.0.flags).finish()
    }
}

impl Description {
    pub(crate) fn is_native(&self) -> bool {
        matches!(self.object, Object::Real)
    }
}

impl Drop for Description {
    fn drop(&mut self) {
        if let Object::Pipe(pipe, _) = &self.object {
            pipe.count_end(self.flags.reads(), self.flags.writes(), false);
        }
    }
}

//! Telling whether a file in memory has changed, where times cannot: forks and a virtual clock repeat them.

use super::content::Content;
use super::{Body, Node, Volume};
use crate::Result;

/// The bytes that a file had. Two marks that are equal stand for the same bytes.
#[derive(Clone, Default)]
pub struct ContentMark(Content);

impl PartialEq for ContentMark {
    fn eq(&self, other: &ContentMark) -> bool {
        self.0.is_shared_with(&other.0)
    }
}

impl Volume {
    pub(crate) fn content_mark(&self, node: &Node) -> Result<Option<ContentMark>> {
        let Node::Memory(id) = node else { return Ok(None) };
        Ok(match &self.files.inode(*id)?.body {
            Body::File(content) => Some(ContentMark(content.clone())),
            Body::LowerFile(_) => None,
            _ => Some(ContentMark::default()),
        })
    }
}

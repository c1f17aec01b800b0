//! What is wrong with a pattern, in words that const code can build.

use super::Operation;
use crate::{Error, error::error, layout::Message};

/// A sentence around the part of a pattern that is at fault.
#[derive(Clone, Copy, Debug)]
pub struct Fault<'t> {
    before: &'static str,
    culprit: &'t str,
    after: &'static str,
}

impl<'t> Fault<'t> {
    pub(super) const fn new(before: &'static str, culprit: &'t str, after: &'static str) -> Self {
        Self { before, culprit, after }
    }

    pub(super) const fn axis(name: &'t str, complaint: &'static str) -> Self {
        Self::new("axis", name, complaint)
    }

    pub const fn describe(self, operation: Operation, pattern: &str) -> Message {
        self.describe_in(operation.name(), pattern)
    }

    /// The culprit comes before the pattern, which may be long enough to be cut.
    pub(super) const fn describe_in(self, operation: &str, pattern: &str) -> Message {
        let message = Message::new(operation).text(": ").text(self.before);
        let message = message.text(" `").text(self.culprit).text("` ").text(self.after);
        message.text(", in the pattern \"").text(pattern).text("\"")
    }

    #[cold]
    pub(crate) fn into_error(self, operation: Operation, pattern: &str) -> Error {
        error!(Axis, "{}", self.describe(operation, pattern).as_str())
    }
}

//! From text to a checked [`Pattern`]. No text makes it panic.

use super::{
    Elementary, Extent, Operation, Pattern, Side,
    fault::Fault,
    token::{self, ELLIPSIS, Token, same},
};
use crate::layout::MAX_RANK;

pub(super) type Checked<'t, T = ()> = Result<T, Fault<'t>>;

/// `?`, which const code cannot write.
macro_rules! attempt {
    ($result:expr) => {
        match $result {
            Ok(value) => value,
            Err(fault) => return Err(fault),
        }
    };
}
#[cfg(feature = "matrixmultiply")]
pub(super) use attempt;

const TOO_MANY: &str = "is one more than the 32 axes that a pattern can have";

impl<'t> Pattern<'t> {
    /// Parses `text`, and checks it against `operation` and the `names` of the extents given.
    pub const fn parse(
        operation: Operation,
        text: &'t str,
        names: &[&'t str],
    ) -> Checked<'t, Self> {
        let mut pattern = Self {
            operation,
            text,
            axes: [Elementary { name: "", extent: Extent::Inferred }; MAX_RANK],
            count: 0,
            left: Side::EMPTY,
            right: Side::EMPTY,
        };
        let (left, Some(rest)) = attempt!(pattern.side(text, true)) else {
            return Err(Fault::new("the arrow", "->", "is missing"));
        };
        let (right, None) = attempt!(pattern.side(rest, false)) else {
            return Err(Fault::new("the arrow", "->", "is repeated"));
        };
        (pattern.left, pattern.right) = (left, right);
        attempt!(pattern.check_sides());
        attempt!(pattern.bind(names));
        attempt!(pattern.check_extents());
        if let Operation::Reduce { .. } = operation {
            attempt!(pattern.gather_reduced());
        }
        Ok(pattern)
    }

    /// Reads one side. If an arrow ends it, the text after that comes back too.
    const fn side(
        &mut self,
        mut text: &'t str,
        left: bool,
    ) -> Checked<'t, (Side, Option<&'t str>)> {
        let mut side = Side::EMPTY;
        let mut inside = false;
        loop {
            let (token, rest) = token::next(text);
            text = rest;
            match token {
                Token::Word(word) => {
                    let word = if same(word, "…") { ELLIPSIS } else { word };
                    if same(word, ELLIPSIS) {
                        if !inside {
                            side.ellipsis = Some(side.groups);
                        } else if left {
                            return Err(Fault::axis(word, "cannot be in parentheses on the left"));
                        }
                    }
                    attempt!(self.add(&mut side, word));
                    if !inside {
                        attempt!(side.end_group(word));
                    }
                }
                Token::Open if inside => {
                    return Err(Fault::new("a", "(", "is inside another, but groups do not nest"));
                }
                Token::Open => inside = true,
                Token::Close if inside => {
                    inside = false;
                    attempt!(side.end_group("(..)"));
                }
                Token::Close => return Err(Fault::new("a", ")", "closes nothing")),
                Token::Stray(sign) => {
                    return Err(Fault::new("the character", sign, "has no meaning"));
                }
                Token::Arrow | Token::End if inside => {
                    return Err(Fault::new("a", "(", "is never closed"));
                }
                Token::Arrow => return Ok((side, Some(rest))),
                Token::End => return Ok((side, None)),
            }
        }
    }

    /// Adds the axis that `word` spells to the open group of `side`.
    const fn add(&mut self, side: &mut Side, word: &'t str) -> Checked<'t> {
        let extent = attempt!(extent_of(word));
        let axis = match (extent, self.find(word)) {
            (Extent::Anonymous(1), _) => return Ok(()),
            (_, Some(axis)) if side.has(axis) => {
                return Err(Fault::axis(word, "is repeated on one side"));
            }
            (_, Some(axis)) => axis,
            _ if self.count == MAX_RANK => return Err(Fault::axis(word, TOO_MANY)),
            _ => {
                self.axes[self.count] = Elementary { name: word, extent };
                self.count += 1;
                self.count - 1
            }
        };
        side.push(axis);
        Ok(())
    }

    /// The axis with this name. Numbers name nothing: each is an axis of its own.
    const fn find(&self, name: &str) -> Option<usize> {
        let mut axis = 0;
        while axis < self.count {
            let known = self.axes[axis];
            if same(known.name, name) && !matches!(known.extent, Extent::Anonymous(_)) {
                return Some(axis);
            }
            axis += 1;
        }
        None
    }

    /// Checks the axes that only one side has. A new one goes first, as it is the likelier typo.
    const fn check_sides(&self) -> Checked<'t> {
        let mut axis = self.count;
        while axis > 0 {
            axis -= 1;
            let Elementary { name, extent } = self.axes[axis];
            let complaint = match (self.operation, self.left.has(axis), self.right.has(axis)) {
                (_, true, true) | (Operation::Reduce { .. }, true, _) => continue,
                (Operation::Repeat, false, _) if !same(name, ELLIPSIS) => continue,
                (Operation::Rearrange, ..) if matches!(extent, Extent::Anonymous(_)) => {
                    "needs a name, as a number other than 1 can only be repeated or reduced"
                }
                (_, true, _) => "is on the left but not on the right",
                (_, false, _) => "is on the right but not on the left",
            };
            return Err(Fault::axis(name, complaint));
        }
        Ok(())
    }

    /// Ends the right side with a group of the axes that it lacks.
    const fn gather_reduced(&mut self) -> Checked<'t> {
        let mut axis = 0;
        while axis < self.count {
            if !self.right.has(axis) {
                self.right.push(axis);
            }
            axis += 1;
        }
        self.right.end_group("(reduced)")
    }

    /// Ties each of `names` to its axis.
    const fn bind(&mut self, names: &[&'t str]) -> Checked<'t> {
        let mut i = 0;
        while i < names.len() {
            // A macro's caller spells an axis that is a Rust keyword as a raw identifier.
            let name = match names[i].as_bytes() {
                [b'r', b'#', ..] => names[i].split_at(2).1,
                _ => names[i],
            };
            match self.find(name) {
                Some(axis) if !same(name, ELLIPSIS) => {
                    if let Extent::Given(_) = self.axes[axis].extent {
                        return Err(Fault::axis(name, "is given two extents"));
                    }
                    self.axes[axis].extent = Extent::Given(i);
                }
                _ => {
                    return Err(Fault::axis(name, "is given an extent, but no axis has that name"));
                }
            }
            i += 1;
        }
        Ok(())
    }

    /// Checks that a shape will settle every extent that is not given.
    const fn check_extents(&self) -> Checked<'t> {
        let (mut axis, mut group, mut inferred) = (0, 0, false);
        while axis < self.count {
            while group < self.left.groups && self.left.bounds[group + 1] as usize <= axis {
                (group, inferred) = (group + 1, false);
            }
            if let Elementary { name, extent: Extent::Inferred } = self.axes[axis] {
                if axis >= self.left.len {
                    return Err(Fault::axis(name, "is new, so it needs an extent"));
                }
                if inferred {
                    let complaint = "needs an extent, as only one in a group can be inferred";
                    return Err(Fault::axis(name, complaint));
                }
                inferred = true;
            }
            axis += 1;
        }
        Ok(())
    }
}

impl Side {
    const EMPTY: Self =
        Self { axes: [0; MAX_RANK], len: 0, bounds: [0; MAX_RANK + 1], groups: 0, ellipsis: None };

    const fn end_group<'t>(&mut self, spelling: &'t str) -> Checked<'t> {
        if self.groups == MAX_RANK {
            return Err(Fault::axis(spelling, TOO_MANY));
        }
        self.groups += 1;
        self.bounds[self.groups] = self.len as u8;
        Ok(())
    }
}

/// Checks that `word` is a name, a number or `...`.
pub(super) const fn extent_of(word: &str) -> Checked<'_, Extent> {
    let complaint = match word.as_bytes() {
        b"..." => return Ok(Extent::Inferred),
        _ if token::count(word, b'0', b'9') == word.len() => {
            match usize::from_str_radix(word, 10) {
                Ok(0) => "has no elements, but a number must be at least 1",
                Ok(extent) => return Ok(Extent::Anonymous(extent)),
                Err(_) => "has an extent that overflows",
            }
        }
        _ if token::count(word, b'.', b'.') > 0 => "has dots, which belong only in a lone `...`",
        [b'0'..=b'9', ..] => "starts with a digit, which a name cannot",
        [b'_', ..] | [.., b'_'] => "starts or ends with an underscore, which a name cannot",
        _ => return Ok(Extent::Inferred),
    };
    Err(Fault::axis(word, complaint))
}

//! The pattern of an `einsum`, in NumPy's notation or in einops'. No text makes it panic.

use super::{
    fault::Fault,
    parse::{Checked, attempt, extent_of},
    token::{self, ELLIPSIS, Token, same},
};
use crate::layout::{MAX_RANK, Message};

/// The most operands.
pub const MAX_OPERANDS: usize = 32;

/// The most different axes, with those of `...`.
pub const MAX_AXES: usize = 64;

/// A checked pattern. Its named axes are numbered in the order that they first appear.
#[derive(Clone, Copy, Debug)]
pub struct Subscripts<'t> {
    pub(super) text: &'t str,
    /// The first `count` are in use.
    pub(super) names: [&'t str; MAX_AXES],
    pub(super) count: usize,
    /// The first `operands` are in use.
    pub(super) terms: [Term; MAX_OPERANDS],
    pub(super) operands: usize,
    pub(super) output: Term,
}

/// The axes of an operand or of the result.
#[derive(Clone, Copy, Debug)]
pub(super) struct Term {
    /// The first `len` are in use.
    pub axes: [u8; MAX_RANK],
    pub len: usize,
    /// How many of them come before `...`.
    pub ellipsis: Option<usize>,
}

impl Term {
    pub const EMPTY: Self = Self { axes: [0; MAX_RANK], len: 0, ellipsis: None };

    pub const fn axes(&self) -> &[u8] {
        self.axes.split_at(self.len).0
    }

    const fn mentions(&self, axis: usize) -> usize {
        let (mut rest, mut count) = (self.axes(), 0);
        while let [first, tail @ ..] = rest {
            count += (*first as usize == axis) as usize;
            rest = tail;
        }
        count
    }

    const fn push<'t>(&mut self, axis: usize, name: &'t str) -> Checked<'t> {
        if self.len == MAX_RANK {
            return Err(Fault::axis(name, "is one more than the 32 axes that a tensor can have"));
        }
        self.axes[self.len] = axis as u8;
        self.len += 1;
        Ok(())
    }
}

impl<'t> Subscripts<'t> {
    /// Parses `text` for so many `operands`.
    #[allow(clippy::result_large_err, reason = "const code cannot allocate")]
    pub const fn parse(text: &'t str, operands: usize) -> Result<Self, Message> {
        let mut this = Self {
            text,
            names: [""; MAX_AXES],
            count: 0,
            terms: [Term::EMPTY; MAX_OPERANDS],
            operands: 1,
            output: Term::EMPTY,
        };
        match this.read() {
            Err(fault) => Err(fault.describe_in("einsum", text)),
            Ok(()) if this.operands == operands => Ok(this),
            Ok(()) => Err(Message::new("einsum: the number of operands is ")
                .number(operands as isize)
                .text(", but must be ")
                .number(this.operands as isize)
                .text(" for the pattern \"")
                .text(text)
                .text("\"")),
        }
    }

    const fn read(&mut self) -> Checked<'t> {
        let (mut text, letters, mut explicit) = (self.text, !has_words(self.text), false);
        loop {
            let (token, rest) = if letters { token::letter(text) } else { token::next(text) };
            text = rest;
            match token {
                Token::Word(word) => attempt!(self.add(word, explicit)),
                Token::Stray(sign) if !same(sign, ",") => {
                    return Err(Fault::new("the character", sign, "has no meaning"));
                }
                Token::Stray(sign) if explicit => {
                    return Err(Fault::new(
                        "a",
                        sign,
                        "follows the arrow, but there is one result",
                    ));
                }
                Token::Stray(sign) if self.operands == MAX_OPERANDS => {
                    return Err(Fault::new(
                        "a",
                        sign,
                        "starts one more than the 32 operands allowed",
                    ));
                }
                Token::Stray(_) => self.operands += 1,
                Token::Open | Token::Close => {
                    return Err(Fault::new("a group", "(..)", "needs a `rearrange!` of its own"));
                }
                Token::Arrow if explicit => {
                    return Err(Fault::new("the arrow", "->", "is repeated"));
                }
                Token::Arrow => explicit = true,
                Token::End if explicit => return Ok(()),
                Token::End => return self.imply_output(),
            }
        }
    }

    /// Adds the axis that `word` spells to the last operand, or to the result.
    const fn add(&mut self, word: &'t str, to_output: bool) -> Checked<'t> {
        let term = if to_output { &mut self.output } else { &mut self.terms[self.operands - 1] };
        if same(word, ELLIPSIS) || same(word, "…") {
            return match term.ellipsis.replace(term.len) {
                None => Ok(()),
                Some(_) => Err(Fault::axis(ELLIPSIS, "is repeated in one term")),
            };
        }
        if token::count(word, b'0', b'9') == word.len() {
            return Err(Fault::axis(word, "is a number, but every axis needs a name"));
        }
        attempt!(extent_of(word));
        let mut axis = 0;
        while axis < self.count && !same(self.names[axis], word) {
            axis += 1;
        }
        if to_output && axis == self.count {
            return Err(Fault::axis(word, "is on the right but not on the left"));
        }
        if to_output && term.mentions(axis) > 0 {
            return Err(Fault::axis(word, "is repeated on the right"));
        }
        if axis == MAX_AXES {
            return Err(Fault::axis(word, "is one more than the 64 axes that a pattern can have"));
        }
        self.names[axis] = word;
        self.count += (axis == self.count) as usize;
        term.push(axis, word)
    }

    /// NumPy's rule: `...`, and then the axes that are mentioned once, in the order of their names.
    const fn imply_output(&mut self) -> Checked<'t> {
        self.output.ellipsis = Some(0);
        let mut axis = 0;
        while axis < self.count {
            let (mut operand, mut mentions) = (0, 0);
            while operand < self.operands {
                mentions += self.terms[operand].mentions(axis);
                operand += 1;
            }
            if mentions == 1 {
                let (name, mut at) = (self.names[axis], self.output.len);
                attempt!(self.output.push(axis, name));
                while at > 0 && precedes(name, self.names[self.output.axes[at - 1] as usize]) {
                    self.output.axes.swap(at - 1, at);
                    at -= 1;
                }
            }
            axis += 1;
        }
        Ok(())
    }

    /// An operand's rank, without the axes of `...`.
    pub const fn listed(&self, operand: usize) -> usize {
        self.terms[operand].len
    }

    /// Whether an operand may have more axes than are listed, which the result then has too.
    pub const fn takes_more(&self, operand: usize) -> bool {
        self.terms[operand].ellipsis.is_some() && self.output.ellipsis.is_some()
    }

    /// The result's rank, without the axes of `...`.
    pub const fn rank_after(&self) -> usize {
        self.output.len
    }
}

/// Whether some term has a space inside it. If none does, each letter is an axis.
const fn has_words(mut text: &str) -> bool {
    let mut follows_word = false;
    loop {
        let (token, rest) = token::next(text);
        text = rest;
        follows_word = match token {
            Token::Word(_) if follows_word => return true,
            Token::End => return false,
            token => matches!(token, Token::Word(_)),
        };
    }
}

/// `a < b`, which const code cannot write.
const fn precedes(a: &str, b: &str) -> bool {
    let (mut a, mut b) = (a.as_bytes(), b.as_bytes());
    while let ([x, a_rest @ ..], [y, b_rest @ ..]) = (a, b) {
        if *x != *y {
            return *x < *y;
        }
        (a, b) = (a_rest, b_rest);
    }
    !b.is_empty()
}

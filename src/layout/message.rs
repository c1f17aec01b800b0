//! Text built at compile time, so that const assertions can name the values at fault.

/// A string that grows in const code, where `format!` is not available. Overlong text is cut.
pub struct Message {
    bytes: [u8; 512],
    len: usize,
}

impl Message {
    pub const fn new(text: &str) -> Self {
        Self { bytes: [0; 512], len: 0 }.text(text)
    }

    const fn byte(mut self, byte: u8) -> Self {
        if self.len < self.bytes.len() {
            self.bytes[self.len] = byte;
            self.len += 1;
        }
        self
    }

    pub const fn text(mut self, text: &str) -> Self {
        let mut i = 0;
        while i < text.len() {
            self = self.byte(text.as_bytes()[i]);
            i += 1;
        }
        self
    }

    pub const fn number(mut self, number: isize) -> Self {
        if number < 0 {
            self = self.byte(b'-');
        }
        let magnitude = number.unsigned_abs();
        if magnitude >= 10 {
            self = self.number((magnitude / 10) as isize);
        }
        self.byte(b'0' + (magnitude % 10) as u8)
    }

    pub const fn as_str(&self) -> &str {
        let bytes = self.bytes.split_at(self.len).0;
        match core::str::from_utf8(bytes) {
            Ok(text) => text,
            // The cut fell inside a character.
            Err(cut) => match core::str::from_utf8(bytes.split_at(cut.valid_up_to()).0) {
                Ok(text) => text,
                Err(_) => unreachable!(),
            },
        }
    }
}

//! Dividing many positions by one number.

/// Divides by a multiplication, which takes a fraction of the time.
#[derive(Clone, Copy)]
pub struct Divisor {
    /// `2^(63 + shift)` over the divisor, rounded up. Its error times a dividend stays below that power.
    reciprocal: u64,
    shift: u32,
}

impl Divisor {
    /// For a `divisor` from 1 to `isize::MAX`.
    pub fn new(divisor: usize) -> Self {
        let shift = divisor.next_power_of_two().trailing_zeros();
        Self { reciprocal: (1u128 << (63 + shift)).div_ceil(divisor as u128) as u64, shift }
    }

    /// For a `dividend` that is not negative.
    #[inline(always)]
    pub fn quotient(self, dividend: isize) -> isize {
        let product = u128::from(2 * dividend as u64) * u128::from(self.reciprocal);
        ((product >> 64) as u64 >> self.shift) as isize
    }
}

#[cfg(test)]
mod tests {
    use super::Divisor;

    #[test]
    fn quotients_are_exact_up_to_the_greatest_position() {
        let top = isize::MAX;
        for divisor in (1..70).chain([641, 65_537, top / 3, top / 2, top / 2 + 1, top / 2 + 2, top])
        {
            let last = top / divisor * divisor;
            for dividend in [0, 1, divisor - 1, divisor, top / 2, last - 1, last, top] {
                let quotient = Divisor::new(divisor as usize).quotient(dividend);
                assert_eq!(quotient, dividend / divisor, "{dividend} / {divisor}");
            }
        }
    }
}

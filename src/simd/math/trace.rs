//! Numbers that write down, in CUDA C++, what is done to them.
//!
//! A GPU rounds each of those steps as the CPU does, so one definition gives both the same bits.

use alloc::{format, string::String};
use core::{cell::RefCell, fmt, ops};

use super::exact::Exact;

std::thread_local! {
    static STATEMENTS: RefCell<String> = const { RefCell::new(String::new()) };
}

fn write(text: fmt::Arguments<'_>) {
    STATEMENTS.with_borrow_mut(|all| all.push_str(&format!("{text}\n")));
}

/// Declares a variable, which is named after its place in the text.
macro_rules! variable {
    ($($value:tt)*) => {{
        let name = STATEMENTS.with_borrow(String::len);
        write(format_args!("auto v{name} = {};", format_args!($($value)*)));
        name
    }};
}

macro_rules! kinds {
    ($($(#[$doc:meta])* $Kind:ident$(<$BITS:ident>)?: $operators:tt;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy)]
        pub struct $Kind$(<const $BITS: usize>)?(usize);

        impl$(<const $BITS: usize>)? fmt::Display for $Kind$(<$BITS>)? {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "v{}", self.0)
            }
        }

        kinds!(@operators [$(const $BITS: usize)?] $Kind$(<$BITS>)?, $operators);
    )*};
    (@operators $generics:tt $Kind:ty, [$($Trait:ident $method:ident $right:tt $text:literal),*]) => {
        $(kinds!(@one $generics $Kind, $Trait $method $right $text);)*
    };
    (@one [$($generics:tt)*] $Kind:ty, $Trait:ident $method:ident ($($Right:ty)?) $text:literal) => {
        impl<$($generics)*> ops::$Trait$(<$Right>)? for $Kind {
            type Output = Self;
            fn $method(self $(, right: $Right)?) -> Self {
                Self(variable!($text, self $(, right as $Right)?))
            }
        }
    };
}

kinds! {
    /// A float.
    Symbol<BITS>: [
        Add add (Self) "{} + {}", Sub sub (Self) "{} - {}", Mul mul (Self) "{} * {}",
        Div div (Self) "{} / {}", Neg neg () "-{}"
    ];
    /// An unsigned integer.
    Word<BITS>: [
        Add add (Self) "{} + {}", Sub sub (Self) "{} - {}", Mul mul (Self) "{} * {}",
        BitAnd bitand (Self) "{} & {}", BitOr bitor (Self) "{} | {}", BitXor bitxor (Self) "{} ^ {}",
        Shl shl (usize) "{} << {}", Shr shr (usize) "{} >> {}"
    ];
    /// A `bool`.
    Mask: [BitAnd bitand (Self) "{} && {}", BitOr bitor (Self) "{} || {}", Not not () "!{}"];
}

impl<const BITS: usize> Symbol<BITS> {
    pub fn argument(name: &str) -> Self {
        Self(variable!("widen({name})"))
    }
}

/// A real result, or the parts of a complex one.
pub trait Returned {
    /// The statements so far, which end by returning this.
    fn returned(self) -> String;
}

impl<const BITS: usize> Returned for Symbol<BITS> {
    fn returned(self) -> String {
        format!("{}return {self};", STATEMENTS.take())
    }
}

impl<const BITS: usize> Returned for [Symbol<BITS>; 2] {
    fn returned(self) -> String {
        format!("{}return Out{{{}, {}}};", STATEMENTS.take(), self[0], self[1])
    }
}

impl<const BITS: usize> Exact for Symbol<BITS> {
    const SINGLE: bool = BITS == 32;
    type Bits = Word<BITS>;
    type Mask = Mask;
    type Double = Symbol<64>;

    fn of(value: f64) -> Self {
        let bits = if Self::SINGLE { (value as f32).to_bits().into() } else { value.to_bits() };
        Self(variable!("from_bits<f{BITS}>({bits:#x}ull)"))
    }

    fn word(value: u64) -> Word<BITS> {
        Word(variable!("(u{BITS}){value:#x}ull"))
    }

    // An array that is indexed would have to be in memory.
    fn window(table: &'static [u64], first: Word<BITS>) -> Word<BITS> {
        let [high, low] = [table, &table[1..]].map(|words| {
            let choice = |(k, word)| format!("{first} >> 6 == {k} ? {word:#x}ull : ");
            variable!("{}0ull", words.iter().enumerate().map(choice).collect::<String>())
        });
        Word(variable!("v{high} << ({first} & 63) | v{low} >> 1 >> (63 - ({first} & 63))"))
    }

    fn bits(self) -> Word<BITS> {
        Word(variable!("to_bits({self})"))
    }

    fn with_bits(bits: Word<BITS>) -> Self {
        Self(variable!("from_bits<f{BITS}>({bits})"))
    }

    fn double(self) -> Symbol<64> {
        Symbol(variable!("(f64){self}"))
    }

    fn narrowed(value: Symbol<64>) -> Self {
        Self(variable!("(f{BITS}){value}"))
    }

    fn below(self, other: Self) -> Mask {
        Mask(variable!("{self} < {other}"))
    }

    fn equals(self, other: Self) -> Mask {
        Mask(variable!("{self} == {other}"))
    }

    fn size(self) -> Self {
        Self::with_bits(self.bits() << 1 >> 1)
    }

    fn signed_as(self, other: Self) -> Self {
        Self::with_bits(self.size().bits() | other.bits() >> (BITS - 1) << (BITS - 1))
    }

    fn root(self) -> Self {
        Self(variable!("sqrt{}({self})", if Self::SINGLE { "f" } else { "" }))
    }

    fn pick(mask: Mask, then: Self, otherwise: Self) -> Self {
        Self(variable!("{mask} ? {then} : {otherwise}"))
    }

    fn rarely(mask: Mask, then: impl FnOnce() -> Self, otherwise: Self) -> Self {
        let result = Self(variable!("{otherwise}"));
        write(format_args!("if ({mask}) {{"));
        write(format_args!("{result} = {}; }}", then()));
        result
    }
}

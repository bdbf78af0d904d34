//! The generated tables, and the macros that give their lines a meaning.

/// Declares every mnemonic once, as a variant and as text.
macro_rules! mnemonics {
    ($($name:ident)*) => {
        #[allow(non_camel_case_types)]
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum Mnemonic { $($name,)* }

        pub(crate) const COUNT: usize = ALL.len();
        pub(crate) const ALL: &[Mnemonic] = &[$(Mnemonic::$name,)*];

        pub(crate) static TEXT: [crate::text::Padded<48>; COUNT] =
            [$(crate::text::Padded::new(stringify!($name)),)*];
    };
}

/// A line gives a form's encoding, variant, class, words, operands, modifiers, fixed bits, the mask
/// of the bits that decoding compares, and traits. Before each list stands where it starts in `SLOTS`.
macro_rules! forms {
    ($($name:ident: $encoding:ident $variant:ident $class:ident $dwords:literal
        $operands_at:literal [$($operand:ident),*] $modifiers_at:literal [$($modifier:ident),*]
        $fixed:literal / $mask:literal, $traits:expr;)*) => {
        #[allow(non_camel_case_types)]
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum FormId { $($name,)* }

        pub(crate) static FORMS: [Form; [$(FormId::$name,)*].len()] = [$(Form {
            encoding: $encoding,
            variant: $variant,
            class: $class,
            dwords: $dwords,
            operands: SlotList { start: $operands_at, count: <[Slot]>::len(&[$($operand),*]) as u8 },
            modifiers: SlotList { start: $modifiers_at, count: <[Slot]>::len(&[$($modifier),*]) as u8 },
            fixed: $fixed,
            mask: $mask,
            traits: $traits,
        },)*];
    };
}

#[rustfmt::skip]
pub(crate) mod forms;
#[rustfmt::skip]
pub(crate) mod gfx10;
#[rustfmt::skip]
pub(crate) mod gfx11;
#[rustfmt::skip]
pub(crate) mod gfx12;
#[rustfmt::skip]
pub(crate) mod gfx6;
#[rustfmt::skip]
pub(crate) mod gfx8;
#[rustfmt::skip]
pub(crate) mod mnemonics;
#[rustfmt::skip]
mod slots;

//! The encodings, and where each family of processors keeps their prefix and opcode.
//!
//! The table generator compiles this file too, so it depends on nothing else in the crate.

/// The layout of an instruction's words, named as in AMD's manuals.
///
/// SDWA and DPP extend an encoding and do not change it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Encoding {
    /// Scalar, one source.
    Sop1,
    /// Scalar comparison.
    Sopc,
    /// Scalar program control.
    Sopp,
    /// Scalar with a 16-bit immediate.
    Sopk,
    /// Scalar, two sources.
    Sop2,
    /// Scalar memory, called SMRD before gfx8.
    Smem,
    /// Vector, one source.
    Vop1,
    /// Vector comparison.
    Vopc,
    /// Vector, two sources.
    Vop2,
    /// Interpolation before gfx11.
    Vintrp,
    /// Vector, packed or matrix.
    Vop3p,
    /// Vector, up to three sources and their modifiers.
    Vop3,
    /// Two vector operations at once.
    Vopd,
    /// Two vector operations at once, with up to three sources each.
    Vopd3,
    /// Interpolation from gfx11.
    Vinterp,
    /// A direct or parameter load from the local data share.
    Ldsdir,
    /// The local or global data share.
    Ds,
    /// An untyped buffer before gfx12.
    Mubuf,
    /// A typed buffer before gfx12.
    Mtbuf,
    /// A buffer from gfx12.
    Vbuffer,
    /// An image before gfx12.
    Mimg,
    /// An image or tensor without a sampler, from gfx12.
    Vimage,
    /// An image with a sampler, from gfx12.
    Vsample,
    /// Flat, global or scratch memory.
    Flat,
    /// An export.
    Exp,
}

/// How to recognise an encoding from its first word, and find its opcode there.
#[derive(Clone, Copy)]
pub(crate) struct Layout {
    pub(crate) encoding: Encoding,
    /// The leading bits, and how many there are.
    prefix: (u32, u32),
    /// The highest and lowest bit of the opcode.
    opcode: (u32, u32),
}

impl Layout {
    pub(crate) const fn matches(&self, word: u32) -> bool {
        word >> (32 - self.prefix.1) == self.prefix.0
    }

    pub(crate) const fn opcode_shift(&self) -> u32 {
        self.opcode.1
    }

    pub(crate) const fn opcode_mask(&self) -> u32 {
        (1 << (self.opcode.0 + 1 - self.opcode.1)) - 1
    }
}

/// The lowest bit and the width of the opcode of a dual instruction's second half.
pub(crate) const fn second_opcode(encoding: Encoding) -> (u32, u32) {
    match encoding {
        Encoding::Vopd => (17, 5),
        _ => (12, 6),
    }
}

/// The layouts of each family: gfx6 and 7, gfx8 and 9, gfx10, gfx11, gfx12. The first that matches
/// a word is its layout. An opcode bit that lies apart from the others counts as a fixed bit.
pub(crate) const LAYOUTS: [&[Layout]; 5] = {
    use Encoding::*;
    const fn layout(encoding: Encoding, prefix: &str, high: u32, low: u32) -> Layout {
        let Ok(bits) = u32::from_str_radix(prefix, 2) else { panic!("a prefix is binary") };
        Layout { encoding, prefix: (bits, prefix.len() as u32), opcode: (high, low) }
    }
    macro_rules! family {
        ($($encoding:ident $prefix:literal $high:literal : $low:literal,)*) => {
            &[
                layout(Sop1, "101111101", 15, 8),
                layout(Sopc, "101111110", 22, 16),
                layout(Sopp, "101111111", 22, 16),
                layout(Sopk, "1011", 27, 23),
                layout(Sop2, "10", 29, 23),
                layout(Vop1, "0111111", 16, 9),
                layout(Vopc, "0111110", 24, 17),
                layout(Vop2, "0", 30, 25),
                $(layout($encoding, $prefix, $high, $low),)*
            ]
        };
    }
    [
        family![
            Smem "11000" 26:22, Vop3 "110100" 25:17, Vintrp "110010" 17:16, Ds "110110" 25:18,
            Mubuf "111000" 24:18, Mtbuf "111010" 18:16, Mimg "111100" 24:18, Flat "110111" 24:18,
            Exp "111110" 25:26,
        ],
        family![
            Smem "110000" 25:18, Vop3p "110100111" 22:16, Vop3 "110100" 25:16,
            Vintrp "110101" 17:16, Ds "110110" 24:17, Mubuf "111000" 24:18, Mtbuf "111010" 18:15,
            Mimg "111100" 24:18, Flat "110111" 24:18, Exp "110001" 25:26,
        ],
        family![
            Smem "111101" 25:18, Vop3p "11001100" 23:16, Vop3 "110101" 25:16,
            Vintrp "110010" 17:16, Ds "110110" 25:18, Mubuf "111000" 25:18, Mtbuf "111010" 18:16,
            Mimg "111100" 24:18, Flat "110111" 24:18, Exp "111110" 25:26,
        ],
        family![
            Smem "111101" 25:18, Vop3p "11001100" 23:16, Vop3 "110101" 25:16, Vopd "110010" 25:22,
            Vinterp "11001101" 22:16, Ldsdir "11001110" 21:20, Ds "110110" 25:18,
            Mubuf "111000" 25:18, Mtbuf "111010" 18:15, Mimg "111100" 25:18, Flat "110111" 24:18,
            Exp "111110" 25:26,
        ],
        family![
            Smem "111101" 18:13, Vop3p "11001100" 23:16, Vop3 "110101" 25:16, Vopd "110010" 25:22,
            Vopd3 "11001111" 23:18, Vinterp "11001101" 20:16, Ldsdir "11001110" 21:20,
            Ds "110110" 25:18, Vbuffer "110001" 21:14, Vimage "110100" 21:14,
            Vsample "111001" 21:14, Flat "111011" 21:14, Exp "111110" 25:26,
        ],
    ]
};

//! The modifiers that follow the operands, and how each is spelled.
//!
//! The table generator compiles this file too, so it depends on nothing else in the crate.

/// How a modifier's value is written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Style {
    /// The name alone, when the bit is set.
    Flag,
    Decimal,
    Hex,
    /// Decimal up to 10 and hex above.
    Table,
    /// A common prefix and one name for each value.
    Names(&'static str, &'static [&'static str]),
    /// The same, where a number may stand for a name, and does when there is none.
    NamesOrNumber(&'static str, &'static [&'static str]),
    /// One bit for each source: `[1,0,0]`.
    List,
    /// A module of `named` spells it.
    Own,
}

/// When a modifier is printed, and what leaving it out means.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Presence {
    /// Printed unless it has this value, which is also its default.
    Unless(u8),
    /// Always printed; this is its default.
    Always(u8),
    /// Always printed, with no default.
    Required,
}

macro_rules! keys {
    ($($key:ident $name:literal $style:expr, $presence:expr;)*) => {
        /// A modifier. Where the tables say nothing else, this is the order of printing.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        #[allow(clippy::enum_variant_names, reason = "`index_key` is a modifier's name")]
        pub(crate) enum Key { $($key,)* }

        impl Key {
            pub(crate) fn from_name(name: &str) -> Option<Self> {
                match name {
                    $($name => Some(Self::$key),)*
                    _ => None,
                }
            }

            #[inline]
            pub(crate) fn spelling(self) -> &'static (&'static str, Style, Presence) {
                use {Presence::*, Style::*};
                static SPELLINGS: &[(&str, Style, Presence)] = &[$(($name, $style, $presence),)*];
                &SPELLINGS[self as usize]
            }
        }
    };
}

impl Key {
    /// Whether it is a part of the cache policy, whose parts may be given in any order.
    pub(crate) fn is_cache_policy(self) -> bool {
        (Self::ScaleOffset..=Self::Sc1).contains(&self)
    }
}

const SELECT: Style =
    Style::Names("", &["BYTE_0", "BYTE_1", "BYTE_2", "BYTE_3", "WORD_0", "WORD_1", "DWORD"]);
const MATRIX_FORMAT: Style =
    Style::NamesOrNumber("MATRIX_FMT_", &["FP8", "BF8", "FP6", "BF6", "FP4"]);
const SCALE_ROW: Style = Style::NamesOrNumber("MATRIX_SCALE_", &["ROW0", "ROW1"]);
const SCALE_FORMAT: Style = Style::NamesOrNumber("MATRIX_SCALE_FMT_", &["E8", "E5M3", "E4M3"]);
const DIMENSIONS: &[&str] =
    &["1D", "2D", "3D", "CUBE", "1D_ARRAY", "2D_ARRAY", "2D_MSAA", "2D_MSAA_ARRAY"];

keys! {
    IndexKey "index_key" Decimal, Unless(0);
    MatrixAFmt "matrix_a_fmt" MATRIX_FORMAT, Unless(0);
    MatrixBFmt "matrix_b_fmt" MATRIX_FORMAT, Unless(0);
    MatrixAScale "matrix_a_scale" SCALE_ROW, Unless(0);
    MatrixBScale "matrix_b_scale" SCALE_ROW, Unless(0);
    MatrixAScaleFmt "matrix_a_scale_fmt" SCALE_FORMAT, Unless(0);
    MatrixBScaleFmt "matrix_b_scale_fmt" SCALE_FORMAT, Unless(0);
    MatrixAReuse "matrix_a_reuse" Flag, Unless(0);
    MatrixBReuse "matrix_b_reuse" Flag, Unless(0);
    Bitop3 "bitop3" Table, Unless(0);
    High "high" Flag, Unless(0);
    OpSel "op_sel" List, Unless(0);
    OpSelHi "op_sel_hi" List, Unless(0);
    NegLo "neg_lo" List, Unless(0);
    NegHi "neg_hi" List, Unless(0);
    Cbsz "cbsz" Decimal, Unless(0);
    Abid "abid" Decimal, Unless(0);
    Blgp "blgp" Decimal, Unless(0);
    Neg "neg" List, Unless(0);
    ScaleSel "scale_sel" Decimal, Unless(0);
    ByteSel "byte_sel" Decimal, Unless(0);
    Clamp "clamp" Flag, Unless(0);
    Omod "omod" Own, Unless(0);
    DstSel "dst_sel" SELECT, Always(6);
    DstUnused "dst_unused" Names("UNUSED_", &["PAD", "SEXT", "PRESERVE"]), Always(2);
    Src0Sel "src0_sel" SELECT, Always(6);
    Src1Sel "src1_sel" SELECT, Always(6);
    Dpp8 "dpp8" Own, Required;
    DppCtrl "dpp_ctrl" Own, Required;
    RowMask "row_mask" Hex, Always(15);
    BankMask "bank_mask" Hex, Always(15);
    BoundCtrl "bound_ctrl" Decimal, Unless(0);
    Fi "fi" Decimal, Unless(0);
    WaitExp "wait_exp" Decimal, Always(0);
    WaitVdst "wait_vdst" Decimal, Always(0);
    WaitVaVdst "wait_va_vdst" Decimal, Always(0);
    WaitVmVsrc "wait_vm_vsrc" Decimal, Always(0);
    Format "format" Own, Unless(1);
    Idxen "idxen" Flag, Unless(0);
    Offen "offen" Flag, Unless(0);
    Addr64 "addr64" Flag, Unless(0);
    Offset "offset" Decimal, Unless(0);
    Offset0 "offset0" Decimal, Unless(0);
    Offset1 "offset1" Decimal, Unless(0);
    Dmask "dmask" Hex, Unless(0);
    Dim "dim" Names("SQ_RSRC_IMG_", DIMENSIONS), Required;
    Unorm "unorm" Flag, Unless(0);
    ScaleOffset "scale_offset" Flag, Unless(0);
    Th "th" Own, Unless(0);
    Scope "scope" Names("SCOPE_", &["CU", "SE", "DEV", "SYS"]), Unless(0);
    Nv "nv" Flag, Unless(0);
    Glc "glc" Flag, Unless(0);
    Sc0 "sc0" Flag, Unless(0);
    Slc "slc" Flag, Unless(0);
    Nt "nt" Flag, Unless(0);
    Dlc "dlc" Flag, Unless(0);
    Scc "scc" Flag, Unless(0);
    Sc1 "sc1" Flag, Unless(0);
    R128 "r128" Flag, Unless(0);
    A16 "a16" Flag, Unless(0);
    Gds "gds" Flag, Unless(0);
    Lds "lds" Flag, Unless(0);
    Tfe "tfe" Flag, Unless(0);
    Lwe "lwe" Flag, Unless(0);
    Da "da" Flag, Unless(0);
    D16 "d16" Flag, Unless(0);
    Done "done" Flag, Unless(0);
    Compr "compr" Flag, Unless(0);
    Vm "vm" Flag, Unless(0);
    RowEn "row_en" Flag, Unless(0);
}

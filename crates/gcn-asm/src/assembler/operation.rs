//! The operators and functions of expressions.

use gfx_target::Processor;

use crate::descriptor::extra_sgprs;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Operator {
    Or,
    And,
    Equal,
    Unequal,
    Less,
    AtMost,
    Greater,
    AtLeast,
    Add,
    Subtract,
    BitOr,
    BitOrNot,
    BitXor,
    BitAnd,
    Multiply,
    Divide,
    Remainder,
    ShiftLeft,
    ShiftRight,
}

use Operator::*;

impl Operator {
    /// The operator at the start of `text`, with its length and how tightly it binds. The levels
    /// are those of GNU as, not of C.
    #[inline]
    pub(super) fn read(text: [u8; 2]) -> Option<(Self, usize, u8)> {
        Some(match &text {
            b"||" => (Or, 2, 1),
            b"&&" => (And, 2, 2),
            b"==" => (Equal, 2, 3),
            b"!=" | b"<>" => (Unequal, 2, 3),
            b"<=" => (AtMost, 2, 3),
            b">=" => (AtLeast, 2, 3),
            b"<<" => (ShiftLeft, 2, 6),
            b">>" => (ShiftRight, 2, 6),
            b"//" => return None,
            [b'<', _] => (Less, 1, 3),
            [b'>', _] => (Greater, 1, 3),
            [b'+', _] => (Add, 1, 4),
            [b'-', _] => (Subtract, 1, 4),
            [b'|', _] => (BitOr, 1, 5),
            [b'!', _] => (BitOrNot, 1, 5),
            [b'^', _] => (BitXor, 1, 5),
            [b'&', _] => (BitAnd, 1, 5),
            [b'*', _] => (Multiply, 1, 6),
            [b'/', _] => (Divide, 1, 6),
            [b'%', _] => (Remainder, 1, 6),
            _ => return None,
        })
    }

    /// `None` for a division by zero.
    #[inline]
    pub(super) fn apply(self, left: i64, right: i64) -> Option<i64> {
        let truth = |holds| -i64::from(holds);
        Some(match self {
            Or => i64::from(left != 0 || right != 0),
            And => i64::from(left != 0 && right != 0),
            Equal => truth(left == right),
            Unequal => truth(left != right),
            Less => truth(left < right),
            AtMost => truth(left <= right),
            Greater => truth(left > right),
            AtLeast => truth(left >= right),
            Add => left.wrapping_add(right),
            Subtract => left.wrapping_sub(right),
            BitOr => left | right,
            BitOrNot => left | !right,
            BitXor => left ^ right,
            BitAnd => left & right,
            Multiply => left.wrapping_mul(right),
            Divide | Remainder if right == 0 => return None,
            Divide => left.wrapping_div(right),
            Remainder => left.wrapping_rem(right),
            ShiftLeft => left.wrapping_shl(right as u32),
            ShiftRight => (left as u64).wrapping_shr(right as u32) as i64,
        })
    }
}

/// What compilers use to sum up the resources of a kernel and its callees.
#[derive(Clone, Copy)]
pub(super) enum Function {
    Max,
    Or,
    AlignTo,
    ExtraSgprs,
    TotalVgprs,
    Occupancy,
}

impl Function {
    /// The function with this name, and how many arguments it takes if that is fixed.
    pub(super) fn named(name: &str) -> Option<(Self, Option<usize>)> {
        Some(match name {
            "max" => (Self::Max, None),
            "or" => (Self::Or, None),
            "alignto" => (Self::AlignTo, Some(2)),
            "extrasgprs" => (Self::ExtraSgprs, Some(3)),
            "totalnumvgprs" => (Self::TotalVgprs, Some(2)),
            "occupancy" => (Self::Occupancy, Some(7)),
            _ => return None,
        })
    }

    /// `None` for a division by zero, or if the processor is needed and not known.
    pub(super) fn apply(self, arguments: &[i64], processor: Option<Processor>) -> Option<i64> {
        let align = |value: i64, to: i64| {
            (value as u64).checked_next_multiple_of(to as u64).map(|it| it as i64)
        };
        match (self, arguments) {
            (Self::Max, _) => arguments.iter().copied().max(),
            (Self::Or, _) => arguments.iter().copied().reduce(|all, one| all | one),
            (Self::AlignTo, &[value, to]) => align(value, to),
            (Self::ExtraSgprs, &[vcc, scratch, xnack]) => {
                Some(extra_sgprs(processor?, vcc != 0, scratch != 0, xnack != 0))
            }
            (Self::TotalVgprs, &[agprs, vgprs]) if agprs != 0 && processor?.has_unified_agprs() => {
                align(vgprs, 4)?.checked_add(agprs)
            }
            (Self::TotalVgprs, &[agprs, vgprs]) => Some(agprs.max(vgprs)),
            (Self::Occupancy, &[waves, granule, file, generation, start, sgprs, vgprs]) => {
                let by_sgprs = match generation {
                    _ if sgprs == 0 => start,
                    9.. => waves,
                    7.. => 10 - [80, 88, 100].partition_point(|&most| most < sgprs) as i64,
                    _ => 10 - [48, 56, 64, 72, 80].partition_point(|&most| most < sgprs) as i64,
                };
                let by_vgprs = match vgprs {
                    0 => start,
                    _ if vgprs < granule => waves,
                    _ => file.checked_div(align(vgprs, granule)?)?.max(1).min(waves),
                };
                Some(start.min(by_sgprs).min(by_vgprs))
            }
            _ => None,
        }
    }
}

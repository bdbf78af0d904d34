use crate::macros::views;
use crate::{
    Alignment, AtomicOperation, Compare, Geometry, ImageQuery, MemoryOrder, MemoryScope, Opcode,
    OperandListOffset, Pack, Round, SamplerQuery, Segment, Type, Width,
};

views! {
    /// What every instruction has.
    InstructionBase {
        /// What it does.
        opcode: Opcode,
        /// The type of its result.
        ty: Type,
        /// Its operands, the destination first.
        operands: OperandListOffset,
    }

    /// The format of `lda` and of `nullptr`.
    Segmented {
        /// The segment of the address.
        segment: Segment,
    }

    /// The format of `atomic` and `atomicnoret`.
    Atomic {
        /// The segment of the address.
        segment: Segment,
        /// Its memory order.
        order: MemoryOrder,
        /// Who takes part in that order.
        scope: MemoryScope,
        /// What it does.
        operation: AtomicOperation,
        /// Its class of accesses that may alias; 0 aliases all.
        equivalence: u8,
    }

    /// The format of branches, calls and barriers.
    Branch {
        /// How many work-items act alike.
        width: Width,
    }

    /// The format of `cmp`.
    Comparison {
        /// The type of the sources.
        source_type: Type,
        /// Whether subnormal numbers are flushed to zero.
        ftz: bool,
        /// The comparison.
        compare: Compare,
        /// Which sources are packed.
        pack: Pack,
    }

    /// The format of `cvt`.
    Conversion {
        /// The type of the sources.
        source_type: Type,
        /// Whether subnormal numbers are flushed to zero.
        ftz: bool,
        /// Its rounding mode.
        round: Round,
    }

    /// The format of reads and writes of an image.
    ImageAccess {
        /// The type of the image handle.
        image_type: Type,
        /// The type of the coordinates.
        coordinate_type: Type,
        /// The shape of the image.
        geometry: Geometry,
        /// Its class of accesses that may alias; 0 aliases all.
        equivalence: u8,
    }

    /// The format of instructions across the lanes of a wavefront.
    Lane {
        /// The type of the sources.
        source_type: Type,
        /// How many work-items act alike.
        width: Width,
    }

    /// The format of `ld`, `st` and `alloca`.
    Memory {
        /// The segment of the address.
        segment: Segment,
        /// The alignment that the address is known to have.
        align: Alignment,
        /// Its class of accesses that may alias; 0 aliases all.
        equivalence: u8,
        /// How many work-items act alike.
        width: Width,
        /// Whether the memory does not change during the dispatch.
        is_const: bool,
    }

    /// The format of `memfence`.
    MemoryFence {
        /// Its memory order.
        order: MemoryOrder,
        /// Its scope in global memory.
        global_scope: MemoryScope,
        /// Its scope in group memory.
        group_scope: MemoryScope,
        /// Its scope in images.
        image_scope: MemoryScope,
    }

    /// The format of float and packed arithmetic.
    Modified {
        /// Whether subnormal numbers are flushed to zero.
        ftz: bool,
        /// Its rounding mode.
        round: Round,
        /// Which sources are packed.
        pack: Pack,
    }

    /// The format of `queryimage`.
    QueryImage {
        /// The type of the image handle.
        image_type: Type,
        /// The shape of the image.
        geometry: Geometry,
        /// The property that is read.
        query: ImageQuery,
    }

    /// The format of `querysampler`.
    QuerySampler {
        /// The property that is read.
        query: SamplerQuery,
    }

    /// The format of accesses to a queue's indices.
    Queue {
        /// The segment of the address.
        segment: Segment,
        /// Its memory order.
        order: MemoryOrder,
    }

    /// The format of `ftos`, `stof` and `segmentp`.
    SegmentConversion {
        /// The type of the sources.
        source_type: Type,
        /// The segment on the side that is not flat.
        segment: Segment,
        /// Whether the source is known not to be null.
        is_never_null: bool,
    }

    /// The format of `signal` and `signalnoret`.
    Signal {
        /// The type of the signal handle.
        signal_type: Type,
        /// Its memory order.
        order: MemoryOrder,
        /// What it does.
        operation: AtomicOperation,
    }

    /// The format of instructions whose sources have a type of their own.
    SourceType {
        /// The type of the sources.
        source_type: Type,
    }
}

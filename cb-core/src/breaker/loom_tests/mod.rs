pub(super) mod primitives;

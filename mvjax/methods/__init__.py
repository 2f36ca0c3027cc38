"""The functional core: for each method a `Config`, `init`, one jitted `train_step` and `train`."""

from mvjax.methods import lgmgc, vmccd

__all__ = ["lgmgc", "vmccd"]

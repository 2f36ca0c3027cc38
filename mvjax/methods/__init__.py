"""The methods. Each has its paper's core (`Config`, `init`, a jitted `train_step`, `train`) and an encoder."""

from mvjax.methods import lgmgc, vmccd
from mvjax.methods.interface import Method

METHODS: dict[str, Method] = {method.name: method for method in (lgmgc.METHOD, vmccd.METHOD)}

__all__ = ["METHODS", "Method", "lgmgc", "vmccd"]

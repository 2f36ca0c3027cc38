"""VMC-CD's networks, as Flax Linen modules."""

from mvjax.nn.view_model import VIEW_AXIS, Outputs, Variables, ViewModel, initial_variables

__all__ = ["VIEW_AXIS", "Outputs", "Variables", "ViewModel", "initial_variables"]

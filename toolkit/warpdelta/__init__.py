"""I changed a kernel. Is it faster, by how much, why, and is the result the same?"""

from warpdelta.model.errors import WarpdeltaError

__all__ = ["WarpdeltaError"]

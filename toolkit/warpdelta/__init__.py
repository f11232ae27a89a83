"""I changed a kernel. Is it faster, by how much, why, and is the result the same?"""

from warpdelta.api.data_folder import data_folder
from warpdelta.model.errors import WarpdeltaError

__all__ = ["WarpdeltaError", "data_folder"]

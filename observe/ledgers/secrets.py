from storage.secrets import MASK, SHORTEST, Secrets

__all__ = ["MASK", "SHORTEST", "Secrets"]

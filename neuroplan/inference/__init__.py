from .active import infer as infer

from django.db import models


class DiscardedFile(models.Model):
    """A stored file whose row was deleted. The sweeper deletes the file unless another row refers to it."""

    key = models.CharField(max_length=64)

    def __str__(self) -> str:
        return self.key

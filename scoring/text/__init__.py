"""The text layer that every task's readers share.

| Module | Provides |
|---|---|
| `ranges` | `ByteRanges`: many strings as ranges of one buffer |
| `ragged` | `RaggedArray`: many short integer sequences in one array |
| `splitting` | lines and columns |
| `interning` | `InternTable`: an integer id for each distinct string |
| `alignment` | the check that a file has the input's items, in order |
| `diagnostics` | the names of other formats and conventions |

Import from the modules themselves. Only `interning` and `kernels` load Numba.
"""

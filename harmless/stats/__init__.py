"""Pure statistics: arrays in, frozen results of plain numbers out.

`counts` is an items x levels array that says how many labels gave each item each level, and
`groups` holds one integer an item. No result depends on the order of the items or on how the
groups are numbered. Arrays of the wrong shape are the caller's bug and raise `ValueError`.
"""

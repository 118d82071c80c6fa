"""Disjoint sets of ids."""


class Groups:
    def __init__(self) -> None:
        self._parents: dict[str, str] = {}

    def find(self, member: str) -> str:
        """The id that stands for `member`'s group."""
        path = []
        while member in self._parents:
            path.append(member)
            member = self._parents[member]
        self._parents.update(dict.fromkeys(path, member))
        return member

    def join(self, keep: str, absorb: str) -> bool:
        """Join two groups under `keep`'s id. False if they were one already."""
        keep, absorb = self.find(keep), self.find(absorb)
        if keep != absorb:
            self._parents[absorb] = keep
        return keep != absorb

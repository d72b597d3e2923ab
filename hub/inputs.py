"""Building blocks for the inputs of operations and tools."""

from typing import Annotated

from pydantic import AfterValidator, Field

from hub.onebot.ids import parse_chat
from storage.encoding import well_formed
from storage.section import Section

Chat = Annotated[str, AfterValidator(well_formed), AfterValidator(parse_chat)]
"""A chat's name: `group:20001` or `private:30001`."""

Seq = Annotated[int, Field(ge=0, lt=2**53)]
"""The number of a record, or any other counter that JavaScript can hold exactly."""


# No docstring: it would become the description of the schema that a model is sent.
class Nothing(Section):
    pass

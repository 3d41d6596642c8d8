"""PyWavelets' and the MATLAB toolboxes' functions, with their arguments and their nesting."""

from ._pywavelets import iswt2, swt2, wavedec2, waverec2
from ._toolboxes import nsctdec, nsctrec, pdfbdec, pdfbrec

__all__ = ["iswt2", "nsctdec", "nsctrec", "pdfbdec", "pdfbrec", "swt2", "wavedec2", "waverec2"]

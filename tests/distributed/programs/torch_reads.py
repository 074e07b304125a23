"""torch loads the checkpoint in the given folder, and saves what it found as one file."""

import sys

from torch.distributed.checkpoint.format_utils import dcp_to_torch_save

dcp_to_torch_save(*sys.argv[1:])

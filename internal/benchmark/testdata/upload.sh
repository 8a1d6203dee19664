#!/bin/bash
# What upload.tf does, with virsh.
set -euo pipefail

virsh vol-create-as bench image 0 --format raw
virsh vol-upload --pool bench image "$TF_VAR_image"

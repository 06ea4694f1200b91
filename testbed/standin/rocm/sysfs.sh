#!/bin/sh
# Usage: sysfs.sh FOLDER [GPUS]
# Makes the sysfs of a host with the stand-in SDK's GPUs, after the kernel's Documentation/gpu/amdgpu.
# Like an MI300X, they have no edge sensor, no average power and no fan. The figures are made up and never change.
set -eu
sys=$1
nodes=$sys/class/kfd/kfd/topology/nodes

# Takes a folder, then pairs of a file's name and its text.
fill() {
  folder=$1
  mkdir -p "$folder"
  shift
  while [ $# -gt 0 ]; do
    printf '%b\n' "$2" >"$folder/$1"
    shift 2
  done
}

fill "$nodes/0" properties 'cpu_cores_count 96\nsimd_count 0\nlocation_id 0\ndomain 0'
fill "$sys/module/amdgpu" version 6.12.12
mkdir -p "$sys/bus/pci/drivers/amdgpu"
gpu=0
while [ $gpu -lt "${2:-1}" ]; do
  address=$(printf '0000:%02x:00.0' $((16 + gpu)))
  port=$(printf 'devices/pci0000:00/0000:00:%02x.0' $((1 + gpu)))
  bridge=$port/$(printf '0000:%02x:00.0' $((128 + gpu)))
  device=$bridge/$address
  unique=$((0x5157a4d100000000 + gpu))
  fill "$nodes/$((1 + gpu))" properties \
    "cpu_cores_count 0\nsimd_count 1216\ngfx_target_version 90402\nlocation_id $(((16 + gpu) * 256))\ndomain 0\nunique_id $unique"
  fill "$sys/$port" vendor 0x1022
  fill "$sys/$bridge" vendor 0x1002 current_link_speed '16.0 GT/s PCIe' current_link_width 8
  fill "$sys/$device" vendor 0x1002 current_link_speed '32.0 GT/s PCIe' current_link_width 16 \
    unique_id "$(printf '%016x' $unique)" product_name 'AMD Instinct MI300X (simulated)' vbios_version 113-M3000100-102 \
    gpu_busy_percent 83 mem_busy_percent 41 mem_info_vram_total 206141652992 mem_info_vram_used 154606239744 \
    pcie_replay_count 2 pp_dpm_sclk '0: 500Mhz\n1: 1950Mhz *\n2: 2100Mhz'
  fill "$sys/$device/power" runtime_status active
  fill "$sys/$device/ras" features 'feature mask: 0x7' umc_err_count 'ue: 0\nce: 3\nde: 0' gfx_err_count 'ue: 0\nce: 1'
  fill "$sys/$device/hwmon/hwmon$((2 + gpu))" name amdgpu power1_input 612000000 power1_cap 750000000 \
    temp2_label junction temp2_input 71000 temp3_label mem temp3_input 58000 freq1_input 1950000000 freq2_input 1300000000
  ln -s "../../../../$device" "$sys/bus/pci/drivers/amdgpu/$address"
  gpu=$((gpu + 1))
done

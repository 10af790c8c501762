# Source this inside scripts/lab: it starts LIO, and attaches Linux's own initiators.
# Each attach_* prints the new block devices in LUN order, or fails after 60 s.

COMMAND_PORT=2222

# What the second guest runs. A request is one line, the script in base64. The answer is its output, and then its exit status.
serve_commands() {
  export TARGET_IP=$LAB_PEER_IP INITIATOR_IQN=iqn.2026-12.test.lab:other FABRIC=${BASH_SOURCE[0]}
  busybox nc -ll -p $COMMAND_PORT -e bash -c 'read -r script; output=$(mktemp)
    bash -eo pipefail -c "source \"$FABRIC\"; $(base64 -d <<<"$script")" &>"$output" </dev/null; status=$?
    cat "$output"; echo; echo $status'
}

on_peer() { # SCRIPT [ARGUMENT...]: runs it in the second guest, with these functions defined
  local socket answer
  until { exec {socket}<>"/dev/tcp/$LAB_PEER_IP/$COMMAND_PORT"; } 2>/dev/null; do sleep 1; done
  { base64 -w0 <<<"set -- $(printf '%q ' "${@:2}"); $1" && echo; } >&$socket
  answer=$(cat <&$socket)
  exec {socket}>&-
  printf '%s\n' "${answer%$'\n'*}"
  return "${answer##*$'\n'}"
}

add_rdma_links() { for n in 0 1; do rdma link add "$LAB_PROVIDER$n" type "$LAB_PROVIDER" netdev lab$n; done; }

delete_rdma_links() { for n in 0 1; do rdma link delete "$LAB_PROVIDER$n"; done; }

new_disks_after() { # COUNT COMMAND...
  local before found count=$1
  before=$(ls /sys/block)
  "${@:2}" >&2 || return
  for _ in $(seq 300); do
    found=$(comm -13 <(echo "$before") <(ls /sys/block) | grep '^sd' || true)
    if (($(wc -w <<<"$found") >= count)); then
      for disk in $found; do echo "$(basename "$(readlink "/sys/block/$disk/device")" | cut -d: -f4) /dev/$disk"; done |
        sort -n | cut -d' ' -f2
      return
    fi
    sleep 0.2
  done
  return 1
}

# LIO's ib_srpt wants the device's GUID as both halves of the target port identifier.
lio_srp_guid() { tr -d : </sys/class/infiniband/${LAB_PROVIDER}0/node_guid; }

attach_srp() { # PORT ID_EXT IOC_GUID [DISKS [MORE_OPTIONS]]
  modprobe ib_srp fast_io_fail_tmo=off reconnect_delay=2
  new_disks_after "${4:-1}" sh -c 'printf %s "$0" >/sys/class/infiniband_srp/srp-${LAB_PROVIDER}0-1/add_target' \
    "id_ext=$2,ioc_guid=$3,dest=${TARGET_IP:-$LAB_IP}:$1${5:+,$5}"
}

detach_srp() {
  local port
  for port in /sys/class/srp_remote_ports/*; do [[ ! -e $port ]] || echo 1 >"$port/delete"; done
  while compgen -G '/sys/class/srp_remote_ports/*' >/dev/null; do sleep 0.1; done
}

LIO_DEVICE=/sys/kernel/config/target/core/fileio_0/disk

lio_backstore() { # FILE
  [[ -d $LIO_DEVICE ]] && return
  modprobe -a target_core_mod target_core_file
  mkdir -p $LIO_DEVICE "$(cat /sys/kernel/config/target/dbroot)/pr"
  echo "fd_dev_name=$1,fd_dev_size=$(stat -c %s "$1"),fd_buffered_io=1" >$LIO_DEVICE/control
  echo 1 >$LIO_DEVICE/enable
  echo 1 >$LIO_DEVICE/attrib/emulate_tpu
  echo 6c696f2d-7065-6572-0000-000000000001 >$LIO_DEVICE/wwn/vpd_unit_serial
}

serve_lio_srp() { # FILE PORT
  lio_backstore "$1"
  modprobe ib_srpt
  local srpt=/sys/kernel/config/target/srpt
  # A port named by its GUID matches ACLs by IP address.
  local tpg=$srpt/$(cut -d: -f5- "/sys/class/infiniband/${LAB_PROVIDER}0/ports/1/gids/0")/tpgt_1
  mkdir -p "$tpg/lun/lun_0" "$tpg/acls/$LAB_IP/lun_0"
  echo "$2" >$srpt/discovery_auth/rdma_cm_port
  ln -s $LIO_DEVICE "$tpg/lun/lun_0/disk"
  ln -s "$tpg/lun/lun_0" "$tpg/acls/$LAB_IP/lun_0/disk"
  echo 1 >"$tpg/enable"
}

PEER_IQN=iqn.2026-12.test.lab:peer
INITIATOR_IQN=${INITIATOR_IQN:-iqn.2026-12.test.lab:host}

serve_lio_iscsi() { # FILE PORT: over TCP and iSER
  lio_backstore "$1"
  modprobe -a iscsi_target_mod ib_isert
  local tpg=/sys/kernel/config/target/iscsi/$PEER_IQN/tpgt_1
  mkdir -p $tpg/lun/lun_0 "$tpg/np/$LAB_IP:$2"
  ln -s $LIO_DEVICE $tpg/lun/lun_0/disk
  echo 1 >"$tpg/np/$LAB_IP:$2/iser"
  echo 0 >$tpg/attrib/authentication
  echo 0 >$tpg/attrib/demo_mode_write_protect
  echo 1 >$tpg/attrib/generate_node_acls
  echo 1 >$tpg/attrib/cache_dynamic_acls
  echo 1 >$tpg/enable
}

start_iscsid() {
  pidof iscsid >/dev/null && return
  modprobe -a iscsi_tcp ib_iser
  echo "InitiatorName=$INITIATOR_IQN" >/etc/iscsi/initiatorname.iscsi
  iscsid >/dev/null 2>&1
}

attach_iscsi() { # tcp|iser PORT TARGET_IQN [DISKS [NODE_SETTING=VALUE]...]
  local setting interface=$1
  [[ $1 == iser ]] || interface=default
  local node=(iscsiadm -m node -T "$3" -p "${TARGET_IP:-$LAB_IP}:$2" -I "$interface")
  start_iscsid
  "${node[@]}" -o new >/dev/null
  # On a busy machine, an emulated server needs more than open-iscsi's default of 120 s to restart.
  for setting in node.session.timeo.replacement_timeout=600 "${@:5}"; do "${node[@]}" -o update -n "${setting%%=*}" -v "${setting#*=}"; done
  new_disks_after "${4:-1}" "${node[@]}" --login
}

detach_iscsi() { iscsiadm -m node --logoutall=all >/dev/null; }

join_paths() { # WWID: has multipath(8) join that disk's paths, and prints the device
  modprobe -a dm_multipath dm_round_robin
  printf '%s\n' 'defaults {' 'path_grouping_policy multibus' 'path_selector "round-robin 0"' 'find_multipaths no' '}' >/etc/multipath.conf
  # multipath finds disks through udev, which the guest otherwise does without.
  /lib/systemd/systemd-udevd --daemon &>/dev/null
  udevadm trigger --settle --action=add --subsystem-match=block --sysname-match='sd*'
  multipath >&2
  udevadm control --exit
  echo "/dev/dm-$(dmsetup info -c --noheadings -o minor "$1")"
}

cut_tcp() { # PORT: resets its connections, and refuses new ones until `nft flush ruleset`
  nft -f - <<<"table inet cut { chain input { type filter hook input priority 0; tcp dport $1 reject with tcp reset; }; }"
}

start_multipathd() { # WWID: as a host would run it, with the project's settings
  modprobe -a scsi_dh_alua dm_multipath dm_service_time
  rm -f /etc/multipath.conf
  install -D conf/multipath.conf /etc/multipath/conf.d/blocklane.conf
  /lib/systemd/systemd-udevd --daemon &>/dev/null
  multipath -a "$1"
  multipathd -d &>/run/multipathd.log &
}

stop_multipathd() {
  multipathd disablequeueing maps
  multipathd shutdown
  udevadm control --exit
  rm /etc/multipath/conf.d/blocklane.conf
}

PEER_NQN=nqn.2026-12.test.lab:peer
HOST_NQN=nqn.2026-12.test.lab:host
HOST_ID=6c61622d-686f-4374-8000-000000000001

serve_nvmet() { # FILE|DEVICE tcp|rdma PORT: a second call adds a port to the same subsystem
  modprobe "nvmet-$2"
  local subsystem=/sys/kernel/config/nvmet/subsystems/$PEER_NQN port=/sys/kernel/config/nvmet/ports/$3
  if [[ ! -d $subsystem ]]; then
    mkdir $subsystem $subsystem/namespaces/1
    echo 1 >$subsystem/attr_allow_any_host
    echo -n "$1" >$subsystem/namespaces/1/device_path
    [[ -b $1 ]] || echo 1 >$subsystem/namespaces/1/buffered_io
    echo 1 >$subsystem/namespaces/1/enable
  fi
  mkdir "$port"
  echo "$2" >"$port/addr_trtype"
  echo ipv4 >"$port/addr_adrfam"
  echo "$LAB_IP" >"$port/addr_traddr"
  echo "$3" >"$port/addr_trsvcid"
  ln -s $subsystem "$port/subsystems/"
}

start_nvme() {
  modprobe -a nvme-tcp nvme-rdma
  mkdir -p /etc/nvme
  echo $HOST_NQN >/etc/nvme/hostnqn
  echo $HOST_ID >/etc/nvme/hostid
}

nvme_disk() { # NQN NSID: prints the namespace's disk, or fails after 60 s
  local disk
  for _ in $(seq 300); do
    for disk in /sys/block/nvme*n*; do
      # A path's own disk is hidden, and has no device file.
      if [[ -b /dev/${disk##*/} && $(<"$disk/device/subsysnqn") == "$1" && $(<"$disk/nsid") == "$2" ]]; then
        echo "/dev/${disk##*/}"
        return
      fi
    done
    sleep 0.2
  done
  return 1
}

attach_nvme() { # tcp|rdma PORT NQN [NVME_CONNECT_OPTION...]: prints the disk of namespace 1
  start_nvme
  nvme connect -t "$1" -a "${TARGET_IP:-$LAB_IP}" -s "$2" -n "$3" "${@:4}" >&2 && nvme_disk "$3" 1
}

detach_nvme() { nvme disconnect-all; }

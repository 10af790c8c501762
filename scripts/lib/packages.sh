# Source this for `need_packages NAME...`, which installs the Debian packages that are missing.

LAB_PACKAGES=(qemu-system-x86 busybox-static cpio kmod xz-utils iproute2 ibverbs-providers librdmacm1
  e2fsprogs util-linux fio sg3-utils open-iscsi multipath-tools udev nftables nbd-client nvme-cli xfsprogs strace gcc make libelf1)

as_root() { if ((EUID == 0)); then "$@"; else sudo "$@"; fi; }

installed_packages() { dpkg-query -W -f '${db:Status-Status} ${Package}\n' | awk '$1 == "installed" {print $2}' | sort -u; }

need_packages() {
  if ! command -v dpkg-query >/dev/null; then
    echo "This needs Debian or a derivative, to install: $*" >&2
    return 1
  fi
  local missing
  missing=$(comm -23 <(printf '%s\n' "$@" | sort -u) <(installed_packages) | xargs)
  [[ $missing ]] || return 0
  echo "Installing Debian packages, with their services left off: $missing" >&2
  # Two installations at once would remove each other's policy file, and so let services start.
  as_root flock /usr/sbin bash -euc "$(declare -f installed_packages install_without_services); install_without_services $missing" >&2
}

# Without micromamba this does nothing, and the tests that need the programs say that they were left out.
need_conda() { # FOLDER_IN_TARGET PROGRAM PACKAGE...
  [[ -x target/$1/bin/$2 ]] || ! command -v micromamba >/dev/null || micromamba create -y -q -p "$PWD/target/$1" -c conda-forge "${@:3}" >&2
}

need_seaweedfs() { need_conda seaweedfs weed seaweedfs; }

# Storage daemons such as multipathd take over disks when they start, so none may start, now or at the next boot.
install_without_services() {
  local before file
  before=$(installed_packages)
  policy=/usr/sbin/policy-rc.d
  if [[ -e $policy ]]; then mv "$policy" "$policy.blocklane"; fi
  trap 'rm -f "$policy"; if [[ -e $policy.blocklane ]]; then mv "$policy.blocklane" "$policy"; fi' EXIT
  printf '#!/bin/sh\nexit 101\n' >"$policy"
  chmod +x "$policy"
  apt-get -qq update
  DEBIAN_FRONTEND=noninteractive apt-get -qq install --no-install-recommends "$@" >/dev/null
  for file in $(comm -13 <(echo "$before") <(installed_packages) | xargs -r dpkg -L); do
    case $file in
      /etc/init.d/?*) update-rc.d "${file##*/}" disable 2>/dev/null || true ;;
      */systemd/system/*.service | */systemd/system/*.socket | */systemd/system/*.timer)
        if [[ -d /etc/systemd/system ]]; then find /etc/systemd/system -type l -lname "*/${file##*/}" -delete; fi ;;
    esac
  done
}

package io.blocklane.system;

import static org.assertj.core.api.Assertions.assertThat;

import io.blocklane.internal.api.Api;
import io.blocklane.internal.server.volume.Volume;
import io.blocklane.internal.verbs.Tools;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;

/**
 * A diskless machine boots from a volume. iPXE ignores the target's limit on a transfer, and passes on the firmware's read of
 * the whole boot loader as one command.
 */
class UefiBootTest extends VolumeContract {
    private static final String GREETING = "GRUB-came-from-the-volume";
    private static final Path FIRMWARE = Path.of("/usr/share/OVMF/OVMF_CODE_4M.fd");

    @Test
    void ipxeUnderOvmfLoadsGrub() throws IOException {
        Tools.requirePrograms("qemu-system-x86_64", "grub-mkstandalone", "mformat", "busybox");
        Shell.run("""
                cd "$1"; mkdir tftp; cp /usr/lib/ipxe/ipxe.efi tftp/
                printf 'echo %s\\nhalt\\n' "$2" >grub.cfg
                grub-mkstandalone -O x86_64-efi --locales= --themes= -o BOOTX64.EFI boot/grub/grub.cfg=grub.cfg
                truncate -s 64M boot.raw; mformat -F -i boot.raw; mmd -i boot.raw ::EFI ::EFI/BOOT; mcopy -i boot.raw BOOTX64.EFI ::EFI/BOOT/
                """, directory, GREETING);
        assertThat(Files.size(directory.resolve("BOOTX64.EFI"))).isGreaterThan(2L * Volume.MAX_TRANSFER);
        cli.run("image import disk " + directory.resolve("boot.raw"));
        Api.ExportView export = cli.export("disk");

        // The guest's network reaches nothing but the server's port on loopback.
        String console = Shell.attempt(
                        """
                cd "$1"; mkdir esp esp/EFI esp/EFI/BOOT; mv tftp/ipxe.efi esp/EFI/BOOT/BOOTX64.EFI
                printf '#!ipxe\\nsanboot iscsi:10.0.2.100::3260:0:%s\\n' "$2" >tftp/boot.ipxe
                timeout 200 qemu-system-x86_64 -accel tcg -machine q35 -m 512 -nodefaults -display none -serial stdio -no-reboot \\
                  -drive "if=pflash,format=raw,readonly=on,file=$4" -drive "if=pflash,format=raw,snapshot=on,file=${4/CODE/VARS}" \\
                  -drive if=none,id=esp,format=raw,readonly=on,file=fat:esp -device virtio-blk-pci,drive=esp,bootindex=1 \\
                  -netdev "user,id=net,restrict=on,ipv6=off,tftp=tftp,bootfile=boot.ipxe,guestfwd=tcp:10.0.2.100:3260-cmd:busybox nc 127.0.0.1 $3" \\
                  -device virtio-net-pci,netdev=net,romfile=
                """,
                        directory,
                        export.iqn(),
                        URI.create(export.uris().get("iscsi")).getPort(),
                        FIRMWARE)
                .output();

        assertThat(console).contains(GREETING);
    }
}

package io.blocklane.internal.server.scsi.command;

import io.blocklane.internal.proto.scsi.Cdb;
import io.blocklane.internal.proto.scsi.Mode;
import io.blocklane.internal.proto.scsi.Mode.Caching;
import io.blocklane.internal.proto.scsi.Mode.Control;
import io.blocklane.internal.proto.scsi.Mode.ErrorRecovery;
import io.blocklane.internal.proto.scsi.Mode.InformationalExceptions;
import io.blocklane.internal.proto.scsi.Sense;
import io.blocklane.internal.server.scsi.core.CheckCondition;
import io.blocklane.internal.server.scsi.core.ScsiTask;
import java.nio.ByteBuffer;
import java.util.List;

/**
 * MODE SENSE and MODE SELECT. A host can change only software write protection. The cache mode is the administrator's
 * to set.
 */
final class ModeCommands {
    private static final int MAX_REPLY = 255;
    private static final int NO_BUSY_TIMEOUT = 0xFFFF;

    private ModeCommands() {}

    static void modeSense(ScsiTask task) throws CheckCondition {
        Cdb cdb = task.cdb();
        int control = cdb.getInt(Mode.PAGE_CONTROL);
        if (control == Mode.SAVED) {
            throw new CheckCondition(Sense.SAVING_PARAMETERS_NOT_SUPPORTED);
        }
        if (cdb.getInt(Mode.SUBPAGE_CODE) != Mode.ALL_SUBPAGES) {
            CheckCondition.requireZero(cdb, Mode.SUBPAGE_CODE);
        }
        int code = cdb.getInt(Mode.PAGE_CODE);
        List<ByteBuffer> pages = pages(task, control).stream()
                .filter(page -> code == Mode.ALL_PAGES || code == Mode.Page.CODE.get(page))
                .toList();
        if (pages.isEmpty()) {
            throw CheckCondition.invalid(Mode.PAGE_CODE);
        }

        Mode.Header header = cdb.form().isShort() ? Mode.HEADER_6 : Mode.HEADER_10;
        ByteBuffer reply = ByteBuffer.allocate(MAX_REPLY).position(header.size());
        header.writeProtected()
                .put(reply, task.path().isReadOnly() || task.path().unit().isWriteProtected());
        header.dpoFua().put(reply, true);
        if (!cdb.isSet(Mode.NO_DESCRIPTORS)) {
            boolean wide = !cdb.form().isShort() && cdb.isSet(Mode.LONG_DESCRIPTORS);
            if (wide) {
                Mode.HAS_LONG_DESCRIPTORS.put(reply, true);
            }
            ByteBuffer descriptor = blockDescriptor(task, wide ? Mode.LONG_DESCRIPTOR : Mode.SHORT_DESCRIPTOR);
            header.descriptorsLength().put(reply, descriptor.limit());
            reply.put(descriptor);
        }
        pages.forEach(reply::put);
        header.dataLength().putLengthOfRest(reply.flip());
        task.reply(reply, cdb.count());
    }

    static void modeSelect(ScsiTask task) throws CheckCondition {
        CheckCondition.requireZero(task.cdb(), Mode.SAVE_PAGES);
        ByteBuffer list = task.parameters(task.cdb().count());
        if (!list.hasRemaining()) {
            return;
        }
        Mode.Header layout = task.cdb().form().isShort() ? Mode.HEADER_6 : Mode.HEADER_10;
        ByteBuffer header = take(list, layout.size());
        ByteBuffer descriptors = take(list, layout.descriptorsLength().getInt(header));
        Mode.BlockDescriptor form = !task.cdb().form().isShort() && Mode.HAS_LONG_DESCRIPTORS.isSet(header)
                ? Mode.LONG_DESCRIPTOR
                : Mode.SHORT_DESCRIPTOR;
        if (descriptors.hasRemaining() && form.blockSize().get(take(descriptors, form.size())) != task.blockSize()) {
            throw new CheckCondition(Sense.INVALID_FIELD_IN_PARAMETER_LIST);
        }
        boolean protect = task.path().unit().isWriteProtected();
        while (list.hasRemaining()) {
            ByteBuffer page = take(
                    list,
                    Mode.Page.LENGTH.end() + Mode.Page.LENGTH.getInt(take(list.duplicate(), Mode.Page.LENGTH.end())));
            if (Mode.Page.CODE.get(page) == Control.CODE && page.limit() == Control.SIZE) {
                protect = Control.SOFTWARE_WRITE_PROTECT.isSet(page);
                Control.SOFTWARE_WRITE_PROTECT.put(page, false);
            }
            Mode.Page.SAVEABLE.put(page, false);
            if (!pages(task, Mode.DEFAULT).contains(page)) {
                throw new CheckCondition(Sense.INVALID_FIELD_IN_PARAMETER_LIST);
            }
        }
        task.path().unit().setWriteProtected(protect, task.nexus());
        if (protect) {
            BlockCommands.flush(task);
        }
    }

    private static ByteBuffer take(ByteBuffer list, int length) throws CheckCondition {
        if (list.remaining() < length) {
            throw new CheckCondition(Sense.PARAMETER_LIST_LENGTH_ERROR);
        }
        ByteBuffer part = list.slice(list.position(), length);
        list.position(list.position() + length);
        return part;
    }

    private static ByteBuffer blockDescriptor(ScsiTask task, Mode.BlockDescriptor layout) {
        ByteBuffer descriptor = ByteBuffer.allocate(layout.size());
        long blocks = task.path().unit().blocks();
        layout.blocks().put(descriptor, (blocks & layout.blocks().mask()) == blocks ? blocks : -1);
        layout.blockSize().put(descriptor, task.blockSize());
        return descriptor;
    }

    private static List<ByteBuffer> pages(ScsiTask task, int pageControl) {
        ByteBuffer caching = page(Caching.CODE, Caching.SIZE);
        ByteBuffer control = page(Control.CODE, Control.SIZE);
        ByteBuffer exceptions = page(InformationalExceptions.CODE, InformationalExceptions.SIZE);
        Control.SOFTWARE_WRITE_PROTECT.put(
                control,
                pageControl == Mode.CHANGEABLE
                        || (pageControl == Mode.CURRENT && task.path().unit().isWriteProtected()));
        if (pageControl != Mode.CHANGEABLE) {
            Caching.WRITE_CACHE_ENABLED.put(caching, task.volume().spec().writeBack());
            Control.UNRESTRICTED_REORDERING.put(control, true);
            Control.TASK_ABORTED_STATUS.put(control, true);
            Control.BUSY_TIMEOUT.put(control, NO_BUSY_TIMEOUT);
            InformationalExceptions.DISABLED.put(exceptions, true);
        }
        return List.of(page(ErrorRecovery.CODE, ErrorRecovery.SIZE), caching, control, exceptions);
    }

    private static ByteBuffer page(int code, int size) {
        ByteBuffer page = ByteBuffer.allocate(size);
        Mode.Page.CODE.put(page, code);
        Mode.Page.LENGTH.putLengthOfRest(page);
        return page;
    }
}

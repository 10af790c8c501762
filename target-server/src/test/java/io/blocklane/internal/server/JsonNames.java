package io.blocklane.internal.server;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.annotation.JsonTypeInfo;
import com.fasterxml.jackson.annotation.JsonTypeName;
import com.fasterxml.jackson.databind.JavaType;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.introspect.BeanPropertyDefinition;
import java.lang.reflect.Field;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Lists every name that Jackson writes for a type: fields, subtype names and enum constants. */
final class JsonNames {
    private static final ObjectMapper JSON = new ObjectMapper();

    /**
     * @param path made of the JSON names alone, so that renaming a class or a field leaves it as it is
     * @param pinned whether an annotation gives the name
     * @param alwaysWritten whether it is a field that is written even while it is null
     */
    record Name(String path, boolean pinned, boolean alwaysWritten) {}

    private final List<Name> names = new ArrayList<>();

    private JsonNames() {}

    static List<Name> of(String label, Class<?> root) {
        JsonNames walk = new JsonNames();
        walk.visit(label, JSON.constructType(root));
        return walk.names;
    }

    private void visit(String path, JavaType type) {
        Class<?> raw = type.getRawClass();
        if (type.isContainerType()) {
            if (type.isMapLikeType()) {
                visit(path, type.getKeyType());
            }
            visit(path, type.getContentType());
        } else if (raw.isEnum()) {
            if (JSON.getSerializationConfig().introspect(type).findJsonValueAccessor() == null) {
                visitConstants(path, raw);
            }
        } else if (raw.isSealed() && raw.isInterface()) {
            visitSubtypes(path, raw);
        } else if (raw.getName().startsWith("io.blocklane.")) {
            visitFields(path, type);
        }
    }

    private void visitConstants(String path, Class<?> type) {
        for (Field constant : type.getDeclaredFields()) {
            if (constant.isEnumConstant()) {
                JsonProperty pin = constant.getAnnotation(JsonProperty.class);
                names.add(new Name(path + "=" + (pin == null ? constant.getName() : pin.value()), names(pin), false));
            }
        }
    }

    private void visitSubtypes(String path, Class<?> base) {
        JsonTypeInfo tag = base.getAnnotation(JsonTypeInfo.class);
        for (Class<?> subtype : leaves(base).toList()) {
            if (tag.use() == JsonTypeInfo.Id.DEDUCTION) {
                // Such a subtype has no name in JSON. A later one is a new record, and not new fields of the first.
                boolean first = subtype == base.getPermittedSubclasses()[0];
                visitFields(first ? path : path + "[deduced]", JSON.constructType(subtype));
                continue;
            }
            JsonTypeName pin = subtype.getAnnotation(JsonTypeName.class);
            String tagged =
                    path + "[" + tag.property() + "=" + (pin == null ? subtype.getSimpleName() : pin.value()) + "]";
            names.add(new Name(tagged, pin != null && tag.use() == JsonTypeInfo.Id.NAME, false));
            JavaType type = JSON.constructType(subtype);
            visitFields(tagged, type);
            // A request's type argument is its answer.
            for (JavaType answer : type.findTypeParameters(base)) {
                visit(tagged + ":answer", answer);
            }
        }
    }

    private static Stream<Class<?>> leaves(Class<?> type) {
        return type.isInterface()
                ? Stream.of(type.getPermittedSubclasses()).flatMap(JsonNames::leaves)
                : Stream.of(type);
    }

    private void visitFields(String path, JavaType type) {
        for (BeanPropertyDefinition field :
                JSON.getSerializationConfig().introspect(type).findProperties()) {
            if (field.couldSerialize()) {
                String named = path + "." + field.getName();
                names.add(new Name(
                        named,
                        names(field.getAccessor().getAnnotation(JsonProperty.class)),
                        field.findInclusion().getValueInclusion() == JsonInclude.Include.USE_DEFAULTS));
                visit(named, field.getPrimaryType());
            }
        }
    }

    private static boolean names(@Nullable JsonProperty pin) {
        return pin != null && !pin.value().isEmpty();
    }
}

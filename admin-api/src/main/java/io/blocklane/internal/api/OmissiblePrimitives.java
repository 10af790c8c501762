package io.blocklane.internal.api;

import com.fasterxml.jackson.databind.BeanDescription;
import com.fasterxml.jackson.databind.DeserializationConfig;
import com.fasterxml.jackson.databind.DeserializationContext;
import com.fasterxml.jackson.databind.JsonDeserializer;
import com.fasterxml.jackson.databind.JsonMappingException;
import com.fasterxml.jackson.databind.deser.BeanDeserializerModifier;
import com.fasterxml.jackson.databind.deser.std.DelegatingDeserializer;

/**
 * Reads an omitted primitive field as false or 0. Jackson is configured to refuse null for a primitive, and would
 * otherwise refuse an omitted one too.
 */
final class OmissiblePrimitives extends BeanDeserializerModifier {
    @Override
    public JsonDeserializer<?> modifyDeserializer(
            DeserializationConfig config, BeanDescription type, JsonDeserializer<?> standard) {
        // The BeanDescription cannot tell, because Jackson describes Integer as int.
        return standard.handledType().isPrimitive() ? new Omissible(standard) : standard;
    }

    private static final class Omissible extends DelegatingDeserializer {
        Omissible(JsonDeserializer<?> standard) {
            super(standard);
        }

        @Override
        protected JsonDeserializer<?> newDelegatingInstance(JsonDeserializer<?> standard) {
            return new Omissible(standard);
        }

        @Override
        public Object getAbsentValue(DeserializationContext context) throws JsonMappingException {
            return getEmptyValue(context);
        }
    }
}

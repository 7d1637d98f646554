/// <reference types="@fastify/swagger" />

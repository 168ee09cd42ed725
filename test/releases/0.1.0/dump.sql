
SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

CREATE EXTENSION IF NOT EXISTS ree WITH SCHEMA public;

COMMENT ON EXTENSION ree IS 'find the rules that tables obey, and the rows that break them';

CREATE FUNCTION public.is_odd(n integer) RETURNS boolean
    LANGUAGE sql IMMUTABLE
    RETURN ((n % 2) = 1);

ALTER FUNCTION public.is_odd(n integer) OWNER TO postgres;

SET default_tablespace = '';

SET default_table_access_method = heap;

CREATE TABLE public.known (
    a integer,
    b integer
);

ALTER TABLE public.known OWNER TO postgres;

CREATE TABLE public.orders (
    id integer NOT NULL,
    product_id integer,
    unit_price numeric(8,2),
    zip integer,
    "City" text,
    ordered_on date,
    quantity integer
);

ALTER TABLE public.orders OWNER TO postgres;

CREATE TABLE public.people (
    id integer NOT NULL,
    name text,
    phone integer
);

ALTER TABLE public.people OWNER TO postgres;

CREATE TABLE public.products (
    id integer NOT NULL,
    name text,
    price numeric(8,2)
);

ALTER TABLE public.products OWNER TO postgres;

CREATE TABLE public.wide (
    a integer,
    b integer,
    c integer,
    d integer,
    e integer,
    f integer
);

ALTER TABLE public.wide OWNER TO postgres;

COPY public.known (a, b) FROM stdin;
4	5
8	9
12	13
16	17
20	21
24	25
28	29
32	33
36	37
40	41
44	45
48	49
52	53
56	57
60	61
64	65
68	69
72	73
76	77
80	81
\.

COPY public.orders (id, product_id, unit_price, zip, "City", ordered_on, quantity) FROM stdin;
1	2	12.50	1	O'City\\0	2026-01-01	2
2	3	13.75	2	O'City\\1	2026-01-01	3
3	4	15.00	3	O'City\\1	2026-01-01	1
4	5	16.25	4	O'City\\2	2026-01-01	2
5	6	17.50	5	O'City\\2	2026-01-01	3
6	7	18.75	6	O'City\\3	2026-01-01	1
7	8	20.00	0	O'City\\0	2026-01-01	2
8	9	21.25	1	O'City\\0	2026-01-01	3
9	10	22.50	2	O'City\\1	2026-01-01	1
10	1	11.25	3	O'City\\1	2026-01-02	2
11	2	12.50	4	O'City\\2	2026-01-02	3
12	3	13.75	5	O'City\\2	2026-01-02	1
13	4	15.00	6	O'City\\3	2026-01-02	2
14	5	16.25	0	O'City\\0	2026-01-02	3
15	6	17.50	1	O'City\\0	2026-01-02	1
16	7	18.75	2	O'City\\1	2026-01-02	2
17	8	20.00	3	O'City\\1	2026-01-02	3
18	9	21.25	4	O'City\\2	2026-01-02	1
19	10	22.50	5	O'City\\2	2026-01-02	2
20	1	11.25	6	O'City\\3	2026-01-03	3
21	2	12.50	0	O'City\\0	2026-01-03	1
22	3	13.75	1	O'City\\0	2026-01-03	2
23	4	15.00	2	O'City\\1	2026-01-03	3
24	5	16.25	3	O'City\\1	2026-01-03	1
25	6	17.50	4	O'City\\2	2026-01-03	2
26	7	18.75	5	O'City\\2	2026-01-03	3
27	8	20.00	6	O'City\\3	2026-01-03	1
28	9	21.25	0	O'City\\0	2026-01-03	2
29	10	22.50	1	O'City\\0	2026-01-03	3
30	1	11.25	2	O'City\\1	2026-01-04	1
31	2	12.50	3	O'City\\1	2026-01-04	2
32	3	13.75	4	O'City\\2	2026-01-04	3
33	4	15.00	5	O'City\\2	2026-01-04	1
34	5	16.25	6	O'City\\3	2026-01-04	2
35	6	17.50	0	O'City\\0	2026-01-04	3
36	7	18.75	1	O'City\\0	2026-01-04	1
37	8	20.00	2	O'City\\1	2026-01-04	2
38	9	21.25	3	O'City\\1	2026-01-04	3
39	10	22.50	4	O'City\\2	2026-01-04	1
40	1	11.25	5	O'City\\2	2026-01-05	2
41	2	12.50	6	O'City\\3	2026-01-05	3
42	3	13.75	0	O'City\\0	2026-01-05	1
43	4	15.00	1	O'City\\0	2026-01-05	2
44	5	16.25	2	O'City\\1	2026-01-05	3
45	6	17.50	3	O'City\\1	2026-01-05	1
46	7	18.75	4	O'City\\2	2026-01-05	2
47	8	20.00	5	O'City\\2	2026-01-05	3
48	9	21.25	6	O'City\\3	2026-01-05	1
49	10	22.50	0	O'City\\0	2026-01-05	2
51	2	12.50	2	O'City\\1	2026-01-06	1
52	3	13.75	3	O'City\\1	2026-01-06	2
53	4	15.00	4	O'City\\2	2026-01-06	3
54	5	16.25	5	O'City\\2	2026-01-06	1
55	6	17.50	6	O'City\\3	2026-01-06	2
56	7	18.75	0	O'City\\0	2026-01-06	3
57	8	20.00	1	O'City\\0	2026-01-06	1
58	9	21.25	2	O'City\\1	2026-01-06	2
59	10	22.50	3	O'City\\1	2026-01-06	3
60	1	11.25	4	O'City\\2	2026-01-07	1
61	2	12.50	5	O'City\\2	2026-01-07	2
62	3	13.75	6	O'City\\3	2026-01-07	3
63	4	15.00	0	O'City\\0	2026-01-07	1
64	5	16.25	1	O'City\\0	2026-01-07	2
65	6	17.50	2	O'City\\1	2026-01-07	3
66	7	18.75	3	O'City\\1	2026-01-07	1
67	8	20.00	4	O'City\\2	2026-01-07	2
68	9	21.25	5	O'City\\2	2026-01-07	3
69	10	22.50	6	O'City\\3	2026-01-07	1
70	1	11.25	0	O'City\\0	2026-01-08	2
71	2	12.50	1	O'City\\0	2026-01-08	3
72	3	13.75	2	O'City\\1	2026-01-08	1
73	4	15.00	3	O'City\\1	2026-01-08	2
74	5	16.25	4	O'City\\2	2026-01-08	3
75	6	17.50	5	O'City\\2	2026-01-08	1
76	7	18.75	6	O'City\\3	2026-01-08	2
77	8	20.00	0	O'City\\0	2026-01-08	3
78	9	21.25	1	O'City\\0	2026-01-08	1
79	10	22.50	2	O'City\\1	2026-01-08	2
80	1	11.25	3	O'City\\1	2026-01-09	3
81	2	12.50	4	O'City\\2	2026-01-09	1
82	3	13.75	5	O'City\\2	2026-01-09	2
83	4	15.00	6	O'City\\3	2026-01-09	3
84	5	16.25	0	O'City\\0	2026-01-09	1
85	6	17.50	1	O'City\\0	2026-01-09	2
86	7	18.75	2	O'City\\1	2026-01-09	3
87	8	20.00	3	O'City\\1	2026-01-09	1
88	9	21.25	4	O'City\\2	2026-01-09	2
89	10	22.50	5	O'City\\2	2026-01-09	3
90	1	11.25	6	O'City\\3	2026-01-10	1
91	2	12.50	0	O'City\\0	2026-01-10	2
92	3	13.75	1	O'City\\0	2026-01-10	3
93	4	15.00	2	O'City\\1	2026-01-10	1
94	5	16.25	3	O'City\\1	2026-01-10	2
95	6	17.50	4	O'City\\2	2026-01-10	3
96	7	18.75	5	O'City\\2	2026-01-10	1
97	8	20.00	6	O'City\\3	2026-01-10	2
98	9	21.25	0	O'City\\0	2026-01-10	3
100	1	11.25	2	O'City\\1	2026-01-11	2
101	2	12.50	3	O'City\\1	2026-01-11	3
102	3	13.75	4	O'City\\2	2026-01-11	1
103	4	15.00	5	O'City\\2	2026-01-11	2
104	5	16.25	6	O'City\\3	2026-01-11	3
105	6	17.50	0	O'City\\0	2026-01-11	1
106	7	18.75	1	O'City\\0	2026-01-11	2
107	8	20.00	2	O'City\\1	2026-01-11	3
108	9	21.25	3	O'City\\1	2026-01-11	1
109	10	22.50	4	O'City\\2	2026-01-11	2
110	1	11.25	5	O'City\\2	2026-01-12	3
111	2	12.50	6	O'City\\3	2026-01-12	1
112	3	13.75	0	O'City\\0	2026-01-12	2
113	4	15.00	1	O'City\\0	2026-01-12	3
114	5	16.25	2	O'City\\1	2026-01-12	1
115	6	17.50	3	O'City\\1	2026-01-12	2
116	7	18.75	4	O'City\\2	2026-01-12	3
117	8	20.00	5	O'City\\2	2026-01-12	1
118	9	21.25	6	O'City\\3	2026-01-12	2
119	10	22.50	0	O'City\\0	2026-01-12	3
120	1	11.25	1	O'City\\0	2026-01-13	1
99	10	22.50	1	O'City\\0	2026-01-10	3
121	2	12.50	2	O'City\\1	2026-01-13	2
122	3	13.75	3	O'City\\1	2026-01-13	3
123	4	15.00	4	O'City\\2	2026-01-13	1
124	5	16.25	5	O'City\\2	2026-01-13	2
125	6	17.50	6	O'City\\3	2026-01-13	3
126	7	18.75	0	O'City\\0	2026-01-13	1
127	8	20.00	1	O'City\\0	2026-01-13	2
128	9	21.25	2	O'City\\1	2026-01-13	3
129	10	22.50	3	O'City\\1	2026-01-13	1
130	1	11.25	4	O'City\\2	2026-01-14	2
131	2	12.50	5	O'City\\2	2026-01-14	3
132	3	13.75	6	O'City\\3	2026-01-14	1
133	4	15.00	0	O'City\\0	2026-01-14	2
134	5	16.25	1	O'City\\0	2026-01-14	3
135	6	17.50	2	O'City\\1	2026-01-14	1
136	7	18.75	3	O'City\\1	2026-01-14	2
137	8	20.00	4	O'City\\2	2026-01-14	3
138	9	21.25	5	O'City\\2	2026-01-14	1
139	10	22.50	6	O'City\\3	2026-01-14	2
140	1	11.25	0	O'City\\0	2026-01-15	3
141	2	12.50	1	O'City\\0	2026-01-15	1
142	3	13.75	2	O'City\\1	2026-01-15	2
143	4	15.00	3	O'City\\1	2026-01-15	3
144	5	16.25	4	O'City\\2	2026-01-15	1
145	6	17.50	5	O'City\\2	2026-01-15	2
146	7	18.75	6	O'City\\3	2026-01-15	3
147	8	20.00	0	O'City\\0	2026-01-15	1
148	9	21.25	1	O'City\\0	2026-01-15	2
149	10	22.50	2	O'City\\1	2026-01-15	3
151	2	12.50	4	O'City\\2	2026-01-16	2
152	3	13.75	5	O'City\\2	2026-01-16	3
153	4	15.00	6	O'City\\3	2026-01-16	1
154	5	16.25	0	O'City\\0	2026-01-16	2
155	6	17.50	1	O'City\\0	2026-01-16	3
156	7	18.75	2	O'City\\1	2026-01-16	1
157	8	20.00	3	O'City\\1	2026-01-16	2
158	9	21.25	4	O'City\\2	2026-01-16	3
159	10	22.50	5	O'City\\2	2026-01-16	1
160	1	11.25	6	O'City\\3	2026-01-17	2
161	2	12.50	0	O'City\\0	2026-01-17	3
162	3	13.75	1	O'City\\0	2026-01-17	1
163	4	15.00	2	O'City\\1	2026-01-17	2
164	5	16.25	3	O'City\\1	2026-01-17	3
165	6	17.50	4	O'City\\2	2026-01-17	1
166	7	18.75	5	O'City\\2	2026-01-17	2
167	8	20.00	6	O'City\\3	2026-01-17	3
168	9	21.25	0	O'City\\0	2026-01-17	1
169	10	22.50	1	O'City\\0	2026-01-17	2
170	1	11.25	2	O'City\\1	2026-01-18	3
171	2	12.50	3	O'City\\1	2026-01-18	1
172	3	13.75	4	O'City\\2	2026-01-18	2
173	4	15.00	5	O'City\\2	2026-01-18	3
174	5	16.25	6	O'City\\3	2026-01-18	1
175	6	17.50	0	O'City\\0	2026-01-18	2
176	7	18.75	1	O'City\\0	2026-01-18	3
177	8	20.00	2	O'City\\1	2026-01-18	1
178	9	21.25	3	O'City\\1	2026-01-18	2
179	10	22.50	4	O'City\\2	2026-01-18	3
180	1	11.25	5	O'City\\2	2026-01-19	1
181	2	12.50	6	O'City\\3	2026-01-19	2
182	3	13.75	0	O'City\\0	2026-01-19	3
183	4	15.00	1	O'City\\0	2026-01-19	1
184	5	16.25	2	O'City\\1	2026-01-19	2
185	6	17.50	3	O'City\\1	2026-01-19	3
186	7	18.75	4	O'City\\2	2026-01-19	1
187	8	20.00	5	O'City\\2	2026-01-19	2
188	9	21.25	6	O'City\\3	2026-01-19	3
189	10	22.50	0	O'City\\0	2026-01-19	1
190	1	11.25	1	O'City\\0	2026-01-20	2
191	2	12.50	2	O'City\\1	2026-01-20	3
192	3	13.75	3	O'City\\1	2026-01-20	1
193	4	15.00	4	O'City\\2	2026-01-20	2
194	5	16.25	5	O'City\\2	2026-01-20	3
195	6	17.50	6	O'City\\3	2026-01-20	1
196	7	18.75	0	O'City\\0	2026-01-20	2
197	8	20.00	1	O'City\\0	2026-01-20	3
198	9	21.25	2	O'City\\1	2026-01-20	1
199	10	22.50	3	O'City\\1	2026-01-20	2
200	1	11.25	4	O'City\\2	2026-01-21	3
201	2	12.50	5	O'City\\2	2026-01-21	1
202	3	13.75	6	O'City\\3	2026-01-21	2
203	4	15.00	0	O'City\\0	2026-01-21	3
204	5	16.25	1	O'City\\0	2026-01-21	1
205	6	17.50	2	O'City\\1	2026-01-21	2
206	7	18.75	3	O'City\\1	2026-01-21	3
207	8	20.00	4	O'City\\2	2026-01-21	1
208	9	21.25	5	O'City\\2	2026-01-21	2
209	10	22.50	6	O'City\\3	2026-01-21	3
210	1	11.25	0	O'City\\0	2026-01-22	1
211	2	12.50	1	O'City\\0	2026-01-22	2
212	3	13.75	2	O'City\\1	2026-01-22	3
213	4	15.00	3	O'City\\1	2026-01-22	1
214	5	16.25	4	O'City\\2	2026-01-22	2
215	6	17.50	5	O'City\\2	2026-01-22	3
216	7	18.75	6	O'City\\3	2026-01-22	1
217	8	20.00	0	O'City\\0	2026-01-22	2
218	9	21.25	1	O'City\\0	2026-01-22	3
219	10	22.50	2	O'City\\1	2026-01-22	1
220	1	11.25	3	O'City\\1	2026-01-23	2
221	2	12.50	4	O'City\\2	2026-01-23	3
222	3	13.75	5	O'City\\2	2026-01-23	1
223	4	15.00	6	O'City\\3	2026-01-23	2
224	5	16.25	0	O'City\\0	2026-01-23	3
225	6	17.50	1	O'City\\0	2026-01-23	1
226	7	18.75	2	O'City\\1	2026-01-23	2
227	8	20.00	3	O'City\\1	2026-01-23	3
228	9	21.25	4	O'City\\2	2026-01-23	1
229	10	22.50	5	O'City\\2	2026-01-23	2
230	1	11.25	6	O'City\\3	2026-01-24	3
231	2	12.50	0	O'City\\0	2026-01-24	1
232	3	13.75	1	O'City\\0	2026-01-24	2
233	4	15.00	2	O'City\\1	2026-01-24	3
234	5	16.25	3	O'City\\1	2026-01-24	1
235	6	17.50	4	O'City\\2	2026-01-24	2
236	7	18.75	5	O'City\\2	2026-01-24	3
237	8	20.00	6	O'City\\3	2026-01-24	1
238	9	21.25	0	O'City\\0	2026-01-24	2
239	10	22.50	1	O'City\\0	2026-01-24	3
240	1	11.25	2	O'City\\1	2026-01-25	1
241	2	12.50	3	O'City\\1	2026-01-25	2
242	3	13.75	4	O'City\\2	2026-01-25	3
243	4	15.00	5	O'City\\2	2026-01-25	1
244	5	16.25	6	O'City\\3	2026-01-25	2
245	6	17.50	0	O'City\\0	2026-01-25	3
246	7	18.75	1	O'City\\0	2026-01-25	1
247	8	20.00	2	O'City\\1	2026-01-25	2
248	9	21.25	3	O'City\\1	2026-01-25	3
249	10	22.50	4	O'City\\2	2026-01-25	1
250	1	11.25	5	O'City\\2	2026-01-26	2
251	2	12.50	6	O'City\\3	2026-01-26	3
252	3	13.75	0	O'City\\0	2026-01-26	1
253	4	15.00	1	O'City\\0	2026-01-26	2
254	5	16.25	2	O'City\\1	2026-01-26	3
255	6	17.50	3	O'City\\1	2026-01-26	1
256	7	18.75	4	O'City\\2	2026-01-26	2
257	8	20.00	5	O'City\\2	2026-01-26	3
258	9	21.25	6	O'City\\3	2026-01-26	1
259	10	22.50	0	O'City\\0	2026-01-26	2
260	1	11.25	1	O'City\\0	2026-01-27	3
261	2	12.50	2	O'City\\1	2026-01-27	1
262	3	13.75	3	O'City\\1	2026-01-27	2
263	4	15.00	4	O'City\\2	2026-01-27	3
264	5	16.25	5	O'City\\2	2026-01-27	1
265	6	17.50	6	O'City\\3	2026-01-27	2
266	7	18.75	0	O'City\\0	2026-01-27	3
267	8	20.00	1	O'City\\0	2026-01-27	1
268	9	21.25	2	O'City\\1	2026-01-27	2
269	10	22.50	3	O'City\\1	2026-01-27	3
270	1	11.25	4	O'City\\2	2026-01-28	1
271	2	12.50	5	O'City\\2	2026-01-28	2
272	3	13.75	6	O'City\\3	2026-01-28	3
273	4	15.00	0	O'City\\0	2026-01-28	1
274	5	16.25	1	O'City\\0	2026-01-28	2
275	6	17.50	2	O'City\\1	2026-01-28	3
276	7	18.75	3	O'City\\1	2026-01-28	1
277	8	20.00	4	O'City\\2	2026-01-28	2
278	9	21.25	5	O'City\\2	2026-01-28	3
279	10	22.50	6	O'City\\3	2026-01-28	1
280	1	11.25	0	O'City\\0	2026-01-29	2
281	2	12.50	1	O'City\\0	2026-01-29	3
282	3	13.75	2	O'City\\1	2026-01-29	1
283	4	15.00	3	O'City\\1	2026-01-29	2
284	5	16.25	4	O'City\\2	2026-01-29	3
285	6	17.50	5	O'City\\2	2026-01-29	1
286	7	18.75	6	O'City\\3	2026-01-29	2
287	8	20.00	0	O'City\\0	2026-01-29	3
288	9	21.25	1	O'City\\0	2026-01-29	1
289	10	22.50	2	O'City\\1	2026-01-29	2
290	1	11.25	3	O'City\\1	2026-01-30	3
291	2	12.50	4	O'City\\2	2026-01-30	1
292	3	13.75	5	O'City\\2	2026-01-30	2
293	4	15.00	6	O'City\\3	2026-01-30	3
294	5	16.25	0	O'City\\0	2026-01-30	1
295	6	17.50	1	O'City\\0	2026-01-30	2
296	7	18.75	2	O'City\\1	2026-01-30	3
297	8	20.00	3	O'City\\1	2026-01-30	1
298	9	21.25	4	O'City\\2	2026-01-30	2
299	10	22.50	5	O'City\\2	2026-01-30	3
300	1	11.25	6	O'City\\3	2026-01-31	1
50	1	11.25	1	O'City\\0	2026-01-06	3
150	1	11.25	3	O'City\\1	2026-01-16	1
\.

COPY public.people (id, name, phone) FROM stdin;
2	c4cax238a0b923820dcc509a6f75849b	1
4	c81ex28d9d4c2f636f067f89cc14862c	2
6	eccbx87e4b5ce2fe28308fd9f2a7baf3	3
8	a87fx679a2f3e71d9181a67b7542122c	4
10	e4daxb7fbbce2345d7772b0674a318d5	5
12	1679x91c5a880faf6fb5e6087eb1b2dc	6
14	8f14x45fceea167a5a36dedd4bea2543	7
16	c9f0x895fb98ab9159f51fd0297e236d	8
18	45c4xcce2e2d7fbdea1afc51c7c6ad26	9
20	d3d9x46802a44259755d38e6d163e820	10
22	6512xd43d9caa6e02c990b0a82652dca	11
24	c20ax4d76fe97759aa27a0c99bff6710	12
26	c51cx410c124a10e0db5e4b97fc2af39	13
28	aab3x38922bcc25a6f606eb525ffdc56	14
30	9bf3xc7ff062936a96d3c8bd1f8f2ff3	15
32	c74dx7b01eae257e44aa9d5bade97baf	16
34	70efxf2ec9b086079795c442636b55fb	17
36	6f49x2f45568161a8cdf4ad2299f6d23	18
38	1f0exdad99908345f7439f8ffabdffc4	19
40	98f1x708210194c475687be6106a3b84	20
42	3c59xc048e8850243be8079a5c74d079	21
44	b6d7x7d2f8ed5d21a44b0e5886680cb9	22
46	3769xcfc748049e45d87b8c7d8b9aacd	23
48	1ff1xe774005f8da13f42943881c655f	24
50	8e29xa067a37563370ded05f5a3bf3ec	25
52	4e73xced3463d06de0ca9a15b6153677	26
54	02e7xf10e0327ad868d138f2b4fdd6f0	27
56	33e7xff09dd601bbe69f351039152189	28
58	6ea9xb1baa0efb9e19094440c317e21b	29
60	3417xcb38f07f89ddbebc2ac9128303f	30
62	c16ax320fa475530d9583c34fd356ef5	31
64	6364x3f0f495b6ab9dcf8d3b5c6e0b01	32
66	182bx0c5cdcd5072bb1864cdee4d3d6e	33
68	e369x53df766fa44e1ed0ff613f563bd	34
70	1c38xcd30b7c298ab50293adfecb7b18	35
72	19cax4e7ea6328a42e0eb13d585e4c22	36
74	a5bfx9e07964f8dddeb95fc584cd965d	37
76	a577xbce93e200c36f7cd9dfd0e5deaa	38
78	d67dxab4f4c10bf22aa353e27879133c	39
80	d645x20e395fedad7bbbed0eca3fe2e0	40
5	c81e7x8d9d4c2f636f067f89cc14862c	2
9	a87ffx79a2f3e71d9181a67b7542122c	4
13	16790x1c5a880faf6fb5e6087eb1b2dc	6
17	c9f0fx95fb98ab9159f51fd0297e236d	8
21	d3d94x6802a44259755d38e6d163e820	10
25	c20adxd76fe97759aa27a0c99bff6710	12
29	aab32x8922bcc25a6f606eb525ffdc56	14
33	c74d9xb01eae257e44aa9d5bade97baf	16
37	6f492xf45568161a8cdf4ad2299f6d23	18
41	98f13x08210194c475687be6106a3b84	20
45	b6d76xd2f8ed5d21a44b0e5886680cb9	22
49	1ff1dx774005f8da13f42943881c655f	24
53	4e732xed3463d06de0ca9a15b6153677	26
57	33e75xf09dd601bbe69f351039152189	28
61	34173xb38f07f89ddbebc2ac9128303f	30
65	6364dxf0f495b6ab9dcf8d3b5c6e0b01	32
69	e3698x3df766fa44e1ed0ff613f563bd	34
73	19ca1xe7ea6328a42e0eb13d585e4c22	36
77	a5771xce93e200c36f7cd9dfd0e5deaa	38
81	d6459x0e395fedad7bbbed0eca3fe2e0	40
\.

COPY public.products (id, name, price) FROM stdin;
1	product c4ca4238a0b923820dcc509a6f75849b	11.25
2	product c81e728d9d4c2f636f067f89cc14862c	12.50
3	product eccbc87e4b5ce2fe28308fd9f2a7baf3	13.75
4	product a87ff679a2f3e71d9181a67b7542122c	15.00
5	product e4da3b7fbbce2345d7772b0674a318d5	16.25
6	product 1679091c5a880faf6fb5e6087eb1b2dc	17.50
7	product 8f14e45fceea167a5a36dedd4bea2543	18.75
8	product c9f0f895fb98ab9159f51fd0297e236d	20.00
9	product 45c48cce2e2d7fbdea1afc51c7c6ad26	21.25
10	product d3d9446802a44259755d38e6d163e820	22.50
\.

COPY public.ree_backup (store, entries) FROM stdin;
baselines	[{"part": 0, "meaning": "7b56c1de-834b-faf0-301f-7acd40b5379a", "rule_id": 10, "taken_at": "2027-01-07T20:41:51.002922+00:00", "table_rows": 300, "covered_rows": 300, "fingerprints": "\\\\x4b7aadf036c6d879abdbfc2ac67fcbca"}, {"part": 0, "meaning": "29ade34b-773d-b09b-01eb-f40678f2a4bf", "rule_id": 13, "taken_at": "2027-01-07T20:41:51.004647+00:00", "table_rows": 300, "covered_rows": 261, "fingerprints": "\\\\xc5e97b3329b7a6098f9dae7f654f700d47d227fad0b6f910491ee98cb3d05e14d740c9e9bd0c0f15bbc6a8afb52aaa1569872ec400b3bb157544525aa295af16e1457aad76265b176dd55b2592243b1daf26b9f6ba2c7f207d63f5883d962624e796effa9bd30225e5f5bbb8612b213143e9c78b2c552432e11297368aa9353a29c9898e32a0743e63705aebfcd614406d63db478af03a466b189a9d80a486478f0ae4514871a847c9de029cafcb9c49c3fdd9584bbd974dcdcff34d2b7b8256abed8d5bcaf5bd5edda1c4d142ce0d5fe173de7ac0c7f463bbbd3c4392c4c764ebcede9c9c864a65f58521e5a4f40b663d131f1d088b8c6bbb716a3094e96873f37993d0c0e98974e34998ecafbbf67871c4e00f3f71a97ac19207efe2c6397b4f6e2f824ac3c87d5f788320c1ebb87eafe3cbc7b5ed4182af0aa105c076c08be787001eb8679c8dcb9ace4a76eaa98dd152e5cb9eaaad8fb56df7e08e032790f5f00abe1a4919929d81a40be0fe799e318d0aa7aa42eb9ee11f9f26315dd2a0819753aa11f9a9a2a717f88cc478e0a2375ede1c971bf8a2db36cd3b36b1e6a423866f842363b3a7f5395a24c637f5aad9111823c82006ae73d3ad951d47adae4fe997945d7e10b0fb5c80a0fccf21b311300795cf20ccb3d5d8893ce05c9eb75533a11b4a4f71b9c1e208a1ac8bb4b9351dc90746793dba05f90cb6040b78bb29be6f5e0c1f91be137c30bd03b611bffdcfae0642b946bf11f1fa153b4b42c1e71186e078d544c2414170ae6b36a2c6513fa6262975dbcdd3710a1da3558ad18123f311c25835d72f6fca69172b88e2bdbdce9cf66ac4e415b3ae82275554e623e34541b05d56e6fd25052b6f0763e75589a6eb870796e929cd667e5a9d30ea85e0f78d30dc61ea6dbb364938b263eaef0389f81e2fc1eab942aba0b3f933f30bf18548d58a6cf5ab779558969c4df603efc0f564abe7f6"}, {"part": 0, "meaning": "93902bf0-d75a-5342-d8b5-d7555cc6a170", "rule_id": 14, "taken_at": "2027-01-07T20:41:51.007313+00:00", "table_rows": 300, "covered_rows": 300, "fingerprints": "\\\\x"}, {"part": 0, "meaning": "582fa90c-d146-3397-0149-3c9de7d80fed", "rule_id": 15, "taken_at": "2027-01-07T20:41:51.012943+00:00", "table_rows": 300, "covered_rows": 300, "fingerprints": "\\\\x"}, {"part": 0, "meaning": "5e478c53-755c-ef03-d4b8-9bac3152d82d", "rule_id": 16, "taken_at": "2027-01-07T20:41:51.014703+00:00", "table_rows": 300, "covered_rows": 300, "fingerprints": "\\\\x"}, {"part": 0, "meaning": "d9e2040e-ab98-4c40-c184-03bcf1c5abd5", "rule_id": 17, "taken_at": "2027-01-07T20:41:51.017223+00:00", "table_rows": 60, "covered_rows": 40, "fingerprints": "\\\\x3bc6cb269bf8b91011be7ad33310972119a819235ad85e25ff9f2aa26b68612fd7277bda4e189e396f2f13b8f93d035c9121e280af6cdb6c31fbbb364b9d7187d3750cd2749a518f7784800bb8e128904b95f7afc511beab01ef046512c8cfba7d2259fbc2e3c1bfdb378f9d8582c5cfb375c5e0434417d9dfaa599983a5cddae7b26bd2b93ac9e5cfc70c5c323151ef7dd02c51f54693f349a6bef96ec8f0f5"}, {"part": 0, "meaning": "f5930e46-6cd0-919f-36e7-64be8470338f", "rule_id": 18, "taken_at": "2027-01-07T20:41:51.034065+00:00", "table_rows": 60, "covered_rows": 40, "fingerprints": "\\\\x"}, {"part": 0, "meaning": "df6e7a62-2b5c-62d9-c1a3-eab2d3914f41", "rule_id": 19, "taken_at": "2027-01-07T20:41:51.041653+00:00", "table_rows": 60, "covered_rows": 20, "fingerprints": "\\\\x"}, {"part": 0, "meaning": "20cf35aa-2a50-663a-a799-41d6248c6a87", "rule_id": 20, "taken_at": "2027-01-07T20:41:51.047922+00:00", "table_rows": 300, "covered_rows": 60, "fingerprints": "\\\\x"}, {"part": 0, "meaning": "08492801-3cad-df9d-1d11-c0572c1fd815", "rule_id": 21, "taken_at": "2027-01-07T20:41:51.057666+00:00", "table_rows": 10, "covered_rows": 10, "fingerprints": "\\\\x"}, {"part": 0, "meaning": "c0a95e18-825d-f695-90d6-7d69f6bc4b63", "rule_id": 7, "taken_at": "2027-01-07T20:41:51.075831+00:00", "table_rows": 300, "covered_rows": 300, "fingerprints": "\\\\x"}, {"part": 0, "meaning": "0ccae649-58f9-b415-6d89-bea6309659db", "rule_id": 8, "taken_at": "2027-01-07T20:41:51.07586+00:00", "table_rows": 300, "covered_rows": 300, "fingerprints": "\\\\x"}, {"part": 0, "meaning": "90812926-9d14-20a6-ca4f-0cd87a68aff7", "rule_id": 9, "taken_at": "2027-01-07T20:41:51.075882+00:00", "table_rows": 300, "covered_rows": 300, "fingerprints": "\\\\x"}, {"part": 0, "meaning": "1d76fb33-5a99-163d-b2b0-0579bc5f763b", "rule_id": 1, "taken_at": "2027-01-07T20:41:51.095632+00:00", "table_rows": 400, "covered_rows": 400, "fingerprints": "\\\\x"}, {"part": 0, "meaning": "94bbf647-da7e-d67a-f5aa-c37b26725ce1", "rule_id": 2, "taken_at": "2027-01-07T20:41:51.095659+00:00", "table_rows": 400, "covered_rows": 400, "fingerprints": "\\\\x"}, {"part": 0, "meaning": "09773235-f998-6961-6ecc-99da00465273", "rule_id": 3, "taken_at": "2027-01-07T20:41:51.095679+00:00", "table_rows": 400, "covered_rows": 400, "fingerprints": "\\\\x"}, {"part": 0, "meaning": "f56a8576-3d06-9090-d408-7a7e17b0a0fc", "rule_id": 4, "taken_at": "2027-01-07T20:41:51.095696+00:00", "table_rows": 400, "covered_rows": 400, "fingerprints": "\\\\x"}, {"part": 0, "meaning": "b51dcac3-7fc8-1fc0-bc36-b81eb1482e00", "rule_id": 5, "taken_at": "2027-01-07T20:41:51.095714+00:00", "table_rows": 400, "covered_rows": 400, "fingerprints": "\\\\x"}, {"part": 0, "meaning": "e6079fdc-98ef-6256-21ad-51edb1571200", "rule_id": 6, "taken_at": "2027-01-07T20:41:51.09573+00:00", "table_rows": 400, "covered_rows": 400, "fingerprints": "\\\\x"}]
changes	[{"rule": "public.wide t0, public.wide t1: t0.d = t1.d -> t0.a = t1.a", "owner": "postgres", "reads": [["public", "wide", "postgres", "", "same"], ["public", "wide", "postgres", "a", "same"], ["public", "wide", "postgres", "d", "same"], ["", "", "postgres", "", "same"]], "change": "new", "tables": ["public.wide", "public.wide"], "meaning": "09773235-f998-6961-6ecc-99da00465273", "rule_id": 3, "ruleset": "wide", "support": 1690, "patterns": 0, "violations": 0, "previous_support": null, "previous_patterns": null, "previous_violations": null}, {"rule": "public.wide t0, public.wide t1: t0.d = t1.d -> t0.b = t1.b", "owner": "postgres", "reads": [["public", "wide", "postgres", "", "same"], ["public", "wide", "postgres", "b", "same"], ["public", "wide", "postgres", "d", "same"], ["", "", "postgres", "", "same"]], "change": "new", "tables": ["public.wide", "public.wide"], "meaning": "f56a8576-3d06-9090-d408-7a7e17b0a0fc", "rule_id": 4, "ruleset": "wide", "support": 1690, "patterns": 0, "violations": 0, "previous_support": null, "previous_patterns": null, "previous_violations": null}, {"rule": "public.wide t0, public.wide t1: t0.f = t1.f -> t0.a = t1.a", "owner": "postgres", "reads": [["public", "wide", "postgres", "", "same"], ["public", "wide", "postgres", "a", "same"], ["public", "wide", "postgres", "f", "same"], ["", "", "postgres", "", "same"]], "change": "new", "tables": ["public.wide", "public.wide"], "meaning": "1d76fb33-5a99-163d-b2b0-0579bc5f763b", "rule_id": 1, "ruleset": "wide", "support": 7220, "patterns": 0, "violations": 0, "previous_support": null, "previous_patterns": null, "previous_violations": null}, {"rule": "public.wide t0, public.wide t1: t0.a = t1.a AND t0.b = t1.b -> t0.d = t1.d", "owner": "postgres", "reads": [["public", "wide", "postgres", "", "same"], ["public", "wide", "postgres", "a", "same"], ["public", "wide", "postgres", "b", "same"], ["public", "wide", "postgres", "d", "same"], ["", "", "postgres", "", "same"]], "change": "new", "tables": ["public.wide", "public.wide"], "meaning": "e6079fdc-98ef-6256-21ad-51edb1571200", "rule_id": 6, "ruleset": "wide", "support": 1690, "patterns": 0, "violations": 0, "previous_support": null, "previous_patterns": null, "previous_violations": null}, {"rule": "public.wide t0, public.wide t1: t0.a = t1.a AND t0.e = t1.e -> t0.f = t1.f", "owner": "postgres", "reads": [["public", "wide", "postgres", "", "same"], ["public", "wide", "postgres", "a", "same"], ["public", "wide", "postgres", "e", "same"], ["public", "wide", "postgres", "f", "same"], ["", "", "postgres", "", "same"]], "change": "new", "tables": ["public.wide", "public.wide"], "meaning": "b51dcac3-7fc8-1fc0-bc36-b81eb1482e00", "rule_id": 5, "ruleset": "wide", "support": 7220, "patterns": 0, "violations": 0, "previous_support": null, "previous_patterns": null, "previous_violations": null}, {"rule": "public.wide t0, public.wide t1: t0.f = t1.f -> t0.e = t1.e", "owner": "postgres", "reads": [["public", "wide", "postgres", "", "same"], ["public", "wide", "postgres", "e", "same"], ["public", "wide", "postgres", "f", "same"], ["", "", "postgres", "", "same"]], "change": "new", "tables": ["public.wide", "public.wide"], "meaning": "94bbf647-da7e-d67a-f5aa-c37b26725ce1", "rule_id": 2, "ruleset": "wide", "support": 7220, "patterns": 0, "violations": 0, "previous_support": null, "previous_patterns": null, "previous_violations": null}, {"rule": "public.orders t0, public.products t1: t0.product_id = t1.id -> t0.unit_price = t1.price", "owner": "postgres", "reads": [["public", "orders", "postgres", "", "same"], ["public", "orders", "postgres", "product_id", "same"], ["public", "orders", "postgres", "unit_price", "same"], ["public", "products", "postgres", "", "same"], ["public", "products", "postgres", "id", "same"], ["public", "products", "postgres", "price", "same"], ["", "", "postgres", "", "same"]], "change": "new", "tables": ["public.orders", "public.products"], "meaning": "c0a95e18-825d-f695-90d6-7d69f6bc4b63", "rule_id": 7, "ruleset": "orders", "support": 300, "patterns": 0, "violations": 0, "previous_support": null, "previous_patterns": null, "previous_violations": null}, {"rule": "public.orders t0, public.orders t1: t0.zip = t1.zip -> t0.\\"City\\" = t1.\\"City\\"", "owner": "postgres", "reads": [["public", "orders", "postgres", "", "same"], ["public", "orders", "postgres", "City", "same"], ["public", "orders", "postgres", "zip", "same"], ["", "", "postgres", "", "same"]], "change": "new", "tables": ["public.orders", "public.orders"], "meaning": "7b56c1de-834b-faf0-301f-7acd40b5379a", "rule_id": 10, "ruleset": "orders", "support": 12390, "patterns": 0, "violations": 168, "previous_support": null, "previous_patterns": null, "previous_violations": null}, {"rule": "public.orders t0: t0.\\"City\\" = E'O''City\\\\\\\\3' -> t0.zip = 6", "owner": "postgres", "reads": [["public", "orders", "postgres", "", "same"], ["public", "orders", "postgres", "City", "same"], ["public", "orders", "postgres", "zip", "same"], ["", "", "postgres", "", "same"]], "change": "new", "tables": ["public.orders"], "meaning": "a12c98cf-c0ff-8c60-58ff-b180c12a845b", "rule_id": 11, "ruleset": "orders", "support": 43, "patterns": 1, "violations": 0, "previous_support": null, "previous_patterns": null, "previous_violations": null}, {"rule": "public.orders t0, public.orders t1: t0.unit_price = t1.unit_price -> t0.product_id = t1.product_id", "owner": "postgres", "reads": [["public", "orders", "postgres", "", "same"], ["public", "orders", "postgres", "product_id", "same"], ["public", "orders", "postgres", "unit_price", "same"], ["", "", "postgres", "", "same"]], "change": "new", "tables": ["public.orders", "public.orders"], "meaning": "90812926-9d14-20a6-ca4f-0cd87a68aff7", "rule_id": 9, "ruleset": "orders", "support": 8700, "patterns": 0, "violations": 0, "previous_support": null, "previous_patterns": null, "previous_violations": null}, {"rule": "public.orders t0, public.orders t1: t0.product_id = t1.product_id -> t0.unit_price = t1.unit_price", "owner": "postgres", "reads": [["public", "orders", "postgres", "", "same"], ["public", "orders", "postgres", "product_id", "same"], ["public", "orders", "postgres", "unit_price", "same"], ["", "", "postgres", "", "same"]], "change": "new", "tables": ["public.orders", "public.orders"], "meaning": "0ccae649-58f9-b415-6d89-bea6309659db", "rule_id": 8, "ruleset": "orders", "support": 8700, "patterns": 0, "violations": 0, "previous_support": null, "previous_patterns": null, "previous_violations": null}]
checks	[{"rule": "public.dropped t0: true -> t0.price > 0", "detail": "Relation \\"public.dropped\\" does not exist.", "failed": true, "recent": false, "status": "missing", "rule_id": 21, "ruleset": "dropped", "support": null, "new_rows": null, "checked_at": "2027-01-07T20:41:51.065124+00:00", "confidence": null, "exceptions": null, "table_rows": null, "violations": null, "covered_rows": null}, {"rule": "public.orders t0, public.products t1: t0.product_id = t1.id -> t0.unit_price = t1.price", "detail": null, "failed": false, "recent": false, "status": "ok", "rule_id": 7, "ruleset": "orders", "support": 300, "new_rows": 0, "checked_at": "2027-01-07T20:41:51.075888+00:00", "confidence": 1, "exceptions": 0, "table_rows": 300, "violations": 0, "covered_rows": 300}, {"rule": "public.orders t0, public.orders t1: t0.product_id = t1.product_id -> t0.unit_price = t1.unit_price", "detail": null, "failed": false, "recent": false, "status": "ok", "rule_id": 8, "ruleset": "orders", "support": 8700, "new_rows": 0, "checked_at": "2027-01-07T20:41:51.075888+00:00", "confidence": 1, "exceptions": 0, "table_rows": 300, "violations": 0, "covered_rows": 300}, {"rule": "public.orders t0, public.orders t1: t0.unit_price = t1.unit_price -> t0.product_id = t1.product_id", "detail": null, "failed": false, "recent": false, "status": "ok", "rule_id": 9, "ruleset": "orders", "support": 8700, "new_rows": 0, "checked_at": "2027-01-07T20:41:51.075888+00:00", "confidence": 1, "exceptions": 0, "table_rows": 300, "violations": 0, "covered_rows": 300}, {"rule": "public.orders t0, public.orders t1: t0.zip = t1.zip -> t0.\\"City\\" = t1.\\"City\\"", "detail": null, "failed": false, "recent": false, "status": "ok", "rule_id": 10, "ruleset": "orders", "support": 12558, "new_rows": 0, "checked_at": "2027-01-07T20:41:51.075888+00:00", "confidence": 1, "exceptions": 0, "table_rows": 300, "violations": 0, "covered_rows": 300}, {"rule": "public.orders t0: t0.ordered_on >= '2026-01-05' -> t0.quantity < 3", "detail": null, "failed": false, "recent": false, "status": "known", "rule_id": 13, "ruleset": "orders", "support": 149, "new_rows": 0, "checked_at": "2027-01-07T20:41:51.075888+00:00", "confidence": 0.6651785714285714, "exceptions": 75, "table_rows": 300, "violations": 75, "covered_rows": 261}, {"rule": "public.orders t0, public.products t1: true -> t0.product_id REFERENCES t1.id", "detail": null, "failed": false, "recent": false, "status": "ok", "rule_id": 14, "ruleset": "orders", "support": 300, "new_rows": 0, "checked_at": "2027-01-07T20:41:51.075888+00:00", "confidence": 1, "exceptions": 0, "table_rows": 300, "violations": 0, "covered_rows": 300}, {"rule": "public.orders t0: true -> UNIQUE (t0.product_id, t0.ordered_on)", "detail": null, "failed": false, "recent": false, "status": "ok", "rule_id": 15, "ruleset": "orders", "support": 300, "new_rows": 0, "checked_at": "2027-01-07T20:41:51.075888+00:00", "confidence": 1, "exceptions": 0, "table_rows": 300, "violations": 0, "covered_rows": 300}, {"rule": "public.orders t0: true -> t0.zip IS NOT NULL", "detail": null, "failed": false, "recent": false, "status": "ok", "rule_id": 16, "ruleset": "orders", "support": 300, "new_rows": 0, "checked_at": "2027-01-07T20:41:51.075888+00:00", "confidence": 1, "exceptions": 0, "table_rows": 300, "violations": 0, "covered_rows": 300}, {"rule": "public.people t0, public.people t1: ree_match('edit', t0.name, t1.name, 0.8) -> ree_match('known', t0.id, t1.id)", "detail": null, "failed": false, "recent": false, "status": "known", "rule_id": 17, "ruleset": "people", "support": 20, "new_rows": 0, "checked_at": "2027-01-07T20:41:51.091179+00:00", "confidence": 0.5, "exceptions": 20, "table_rows": 60, "violations": 20, "covered_rows": 40}, {"rule": "public.people t0, public.people t1: ree_match('person', ROW(t0.name, t0.phone), ROW(t1.name, t1.phone)) -> t0.phone = t1.phone", "detail": null, "failed": false, "recent": false, "status": "ok", "rule_id": 18, "ruleset": "people", "support": 40, "new_rows": 0, "checked_at": "2027-01-07T20:41:51.091179+00:00", "confidence": 1, "exceptions": 0, "table_rows": 60, "violations": 0, "covered_rows": 40}, {"rule": "public.people t0: ree_match('odd', t0.id) -> t0.phone > 1", "detail": null, "failed": false, "recent": false, "status": "ok", "rule_id": 19, "ruleset": "people", "support": 20, "new_rows": 0, "checked_at": "2027-01-07T20:41:51.091179+00:00", "confidence": 1, "exceptions": 0, "table_rows": 60, "violations": 0, "covered_rows": 20}, {"rule": "public.orders t0: t0.product_id = _ -> t0.unit_price = _", "detail": null, "failed": false, "recent": false, "status": "ok", "rule_id": 20, "ruleset": "prices", "support": 60, "new_rows": 0, "checked_at": "2027-01-07T20:41:51.092654+00:00", "confidence": 1, "exceptions": 0, "table_rows": 300, "violations": 0, "covered_rows": 60}, {"rule": "public.wide t0, public.wide t1: t0.f = t1.f -> t0.a = t1.a", "detail": null, "failed": false, "recent": false, "status": "ok", "rule_id": 1, "ruleset": "wide", "support": 7220, "new_rows": 0, "checked_at": "2027-01-07T20:41:51.095734+00:00", "confidence": 1, "exceptions": 0, "table_rows": 400, "violations": 0, "covered_rows": 400}, {"rule": "public.wide t0, public.wide t1: t0.f = t1.f -> t0.e = t1.e", "detail": null, "failed": false, "recent": false, "status": "ok", "rule_id": 2, "ruleset": "wide", "support": 7220, "new_rows": 0, "checked_at": "2027-01-07T20:41:51.095734+00:00", "confidence": 1, "exceptions": 0, "table_rows": 400, "violations": 0, "covered_rows": 400}, {"rule": "public.wide t0, public.wide t1: t0.d = t1.d -> t0.a = t1.a", "detail": null, "failed": false, "recent": false, "status": "ok", "rule_id": 3, "ruleset": "wide", "support": 1690, "new_rows": 0, "checked_at": "2027-01-07T20:41:51.095734+00:00", "confidence": 1, "exceptions": 0, "table_rows": 400, "violations": 0, "covered_rows": 400}, {"rule": "public.wide t0, public.wide t1: t0.d = t1.d -> t0.b = t1.b", "detail": null, "failed": false, "recent": false, "status": "ok", "rule_id": 4, "ruleset": "wide", "support": 1690, "new_rows": 0, "checked_at": "2027-01-07T20:41:51.095734+00:00", "confidence": 1, "exceptions": 0, "table_rows": 400, "violations": 0, "covered_rows": 400}, {"rule": "public.wide t0, public.wide t1: t0.a = t1.a AND t0.e = t1.e -> t0.f = t1.f", "detail": null, "failed": false, "recent": false, "status": "ok", "rule_id": 5, "ruleset": "wide", "support": 7220, "new_rows": 0, "checked_at": "2027-01-07T20:41:51.095734+00:00", "confidence": 1, "exceptions": 0, "table_rows": 400, "violations": 0, "covered_rows": 400}, {"rule": "public.wide t0, public.wide t1: t0.a = t1.a AND t0.b = t1.b -> t0.d = t1.d", "detail": null, "failed": false, "recent": false, "status": "ok", "rule_id": 6, "ruleset": "wide", "support": 1690, "new_rows": 0, "checked_at": "2027-01-07T20:41:51.095734+00:00", "confidence": 1, "exceptions": 0, "table_rows": 400, "violations": 0, "covered_rows": 400}]
exceptions	[{"note": "wholesale", "reads": [["public", "orders", "postgres", "zip", "same"], ["", "", "postgres", "", "same"]], "rule_id": 13, "matching": {"zip": 3}, "created_at": "2027-01-07T20:41:51.004727+00:00"}]
model_data	[{"data": "\\\\x5245454d010201011403313a3403313a3503313a3803313a3904323a313204323a313304323a313604323a313704323a323004323a323104323a323404323a323504323a323804323a323904323a333204323a333304323a333604323a333704323a343004323a343104323a343404323a343504323a343804323a343904323a353204323a353304323a353604323a353704323a363004323a363104323a363404323a363504323a363804323a363904323a373204323a373304323a373604323a373704323a383004323a383127cb3f6053f5a72c", "name": "known", "part": 0}, {"data": "\\\\x5245454d010302023c45f2fca10616b9d6b71103fdd9a77805fa80ce7d03abd7fec20103a48190ce010386f0d0ee01039f9cd9f40127d9a3ce81020389add3a40204dce6d5a60205c6d09ec3020589828dd9020494c6f6fa0217bee3df8d03039a9ec5950303f2d8d6a7030680d587aa0303f0ecaed20303f894b1df0336d0b9ab8d0403bf88e2a60421b3a686b504059bf0e7b50430bcb2f6ee04039b89ebf30404f681cd920503abaee9aa0503e8a7f9c505048d94f1950618e8e4cac00619e8898bd00603ea97b1d90613fca5f6f10603a6b0a0fd0603c8faa5860703b0c4c5a00705b1a6a3a60703e686dacf0703f0e9d1f40716bf80befe0717919acb850812e3ffd6b20803d8e2e3fc0811acbfd7b709059af5ceff0939c580de850a049288cb950a06c38a8ec00a04ccd9c3cc0a03d3d2bacd0a07f0e496de0a03f3e784ab0b04fa8b8ac10b15ea91f8c80b06d5a090d90b1ea0a6e1e30b03b683c89b0c05f6c5c3ae0c03d3cce5b00c03ab89e5c00c03cacf9ece0c31ca8dd5e70c06b998a6f60c03fdf0f7de0d04eceb9be10d03de9495e00e03b290e7e90e05f0af8eb30f040003000000010000010100000300000000cd99b3e6cc99b3ee3f00d3b6e9d6838bd38c40b888a9eef0f4a38540c3f0dcdcc7fda3fd3f808080f8ffff9f9a4080808080808080f83fb396f88aaed1f1a63fb396f88aaed1f1a63fb396f88aaed1f1ae3fb396f88aaed1f1b63fffd4a09aa3c4fabd3f829183c789e5a6f53fbfb89abda2c4fadd3fc0f1c580c8e3d0d33f80808080808080f83fb196f88aaed1f1a63fb196f88aaed1f1a63fb196f88aaed1f1ae3fb196f88aaed1f1b63ffed4a09aa3c4fabd3ffed4a09aa3c4fac53fff8debe6ec82a7c93fb2f98ab5d682a2f73f80808080808080f83fb396f88aaed1f1a63fb396f88aaed1f1a63fb396f88aaed1f1ae3fb396f88aaed1f1b63fffd4a09aa3c4fabd3fffd4a09aa3c4fac53fcfd8de9e83bbf1e13fd8cfce8081f08af53f05808080808080eacd4080808080808080f83fbcb7ec90dea5e0f73fcae2e0e6b1c7e1c63fba8cf59de5e3c0a13fcec9bfcaf5e3ab993fcac2b2aaef9ff98e3fcac2b2aaef9ff9fe3ecac2b2aaef9ff9fe3ecac2b2aaef9ff9fe3e80808080808080f83fe7df81f5c3c0fbf73fcec9bfcaf5e3aba93fcec9bfcaf5e3aba13fcec9bfcaf5e3ab993fcbc2b2aaef9ff98e3fcbc2b2aaef9ff9fe3ecbc2b2aaef9ff9fe3ecbc2b2aaef9ff9fe3e80808080808080f83fb3a0e1d593de88f13fb9d1849dcab399eb3ff4eeb397d9b7e0d93ff797f288d9d28cbe3f9af1cf83fbdf818f3fccc2b2aaef9ff9fe3eccc2b2aaef9ff9fe3eccc2b2aaef9ff9fe3e9ad2dac8dee7a9c33f80808080808080f83fe0baeaf2a58eb4f13fc7b7a6e3eae3a5e33f93a1baeba38589df3ffaa0f09883e086d73ffb81bfd0ced587d73fd5a8c0f986fce4883fd5a8c0f986fce4883fd5a8c0f986fce4883f80808080808080f83fba82ee898eeff1ef3fb0e3e5c5b988c3e13fa4deb396ebc8d9dc3fa2f2b998f49ddad43fcb89c1859481dbd43fc7bbd0caead5dcd43fefdcdaf8cee3ddd43ff28deb8b91fbc1d63f80808080808080f83fcff2fa8e81efefef3f95cada9c8cd5c3e13fe2afd3ccb6a5dcdc3feed68cb1ffb7ded43fc8e5f4fb8efcded43fc7bbd0caead5dcd43fe8a6dddd9181ffd43ffbc3e8a6cedda0d63f83d4ef8792e384924080808080808080f83fcec6c1dec3d1f5e03fb2e99afbeeb8ebf23fa993d3b3b8a4fee03fa4a087a4fd82c1c03fd8b896c5b8c5c1c03f9da6c299ab96c8c13ff1ccac91e09dd2c03fb4bcf3fbbeecc7c03f80808080808080f83f8381f4faa7b185f73fd38ecce882a08ccd3f8891c3c181cdddc83fedf1cceebf87dec03f8ff8c2f8ddcbdec03fbe90b88b87e8a9873fbe90b88b87e8a9873fbe90b88b87e8a9873f80808080808080f83faacac3ccdbd6d7da3fb3edb5ecd69d8dd13fd0a8d590ecc1d0ef3feeaaa9cbf7fa90ea3f9a96f5d0c186dfd43fb3c8dbb0eed3c2c03fa9e0ceb39cd3d9c03fe686b8c2bff9c5c13f9ed6ef8792e384924080808080808080f83fc8b4afb1cd8994e13fb2d18cece7b790f33f91fe8fcf83fa9ce13f9af0cceebf87dec03fbaf6c2f8ddcbdec03fb490b88b87e8a9873fb490b88b87e8a9873fb490b88b87e8a9873f80808080808080f83f8382f0ec95b1d3f63f84dae0af83dce0cc3fa0e59eac81cac0c83fde9e87a4fd82c1c03f90b796c5b8c5c1c03fecc6dbb0eed3c2c03ffefbdecde7b2c3c03fe5e7a7a8f499dcc13f80808080808080f83fb1c8c3ccdbd6d7da3f87ecb5ecd69d8dd13fadaad590ecc1d0ef3fbfaaa9cbf7fa90ea3feb91f5d0c186dfd43fecc6dbb0eed3c2c03fdddeceb39cd3d9c03f8785b8c2bff9c5c13f9ad2dac8dee7a9c33f80808080808080f83fe9c5c4eb9ccef0ef3f88f2c7bff6a3c4e13fb7b3959cb695dcdc3fa2f2b998f49ddad43fcb89c1859481dbd43ff2a787b1fb86a4d63fd7d9f690a6f7f3d43fdfa4988da9b6e4d43f80808080808080f83fc18487a1cdedb4f13fe5deb1a2d0aba4e33fd784bffb9dfb85df3ffba0f09883e086d73ffd81bfd0ced587d73fd5a8c0f986fce4883fd5a8c0f986fce4883fd5a8c0f986fce4883f80808080808080f83fcff2fa8e81efefef3f95cada9c8cd5c3e13fe2afd3ccb6a5dcdc3feed68cb1ffb7ded43fc8e5f4fb8efcded43fc7bbd0caead5dcd43fe8a6dddd9181ffd43ffbc3e8a6cedda0d63f4c7132553699ac96", "name": "person", "part": 0}, {"data": "\\\\x435245415445204f52205245504c4143452046554e4354494f4e207075626c69632e69735f6f6464286e20696e7465676572290a2052455455524e5320626f6f6c65616e0a204c414e47554147452073716c0a20494d4d555441424c450a52455455524e2028286e2025203229203d2031290a", "name": "odd", "part": 0}]
models	[{"kind": "pairs", "name": "known", "bytes": 213, "other": null, "owner": "postgres", "reads": [["public", "known", "postgres", "a", "same"], ["public", "known", "postgres", "b", "same"], ["", "", "postgres", "", "same"]], "source": null, "columns": [], "blocking": null, "function": null, "threshold": null, "created_at": "2027-01-07T20:41:50.933188+00:00", "other_columns": []}, {"kind": "record", "name": "person", "bytes": 1995, "other": null, "owner": "postgres", "reads": [["public", "people", "postgres", "id", "same"], ["public", "people", "postgres", "name", "same"], ["public", "people", "postgres", "phone", "same"], ["", "", "postgres", "", "same"]], "source": "public.people", "columns": ["name", "phone"], "blocking": null, "function": null, "threshold": null, "created_at": "2027-01-07T20:41:50.939541+00:00", "other_columns": []}, {"kind": "function", "name": "odd", "bytes": 115, "other": null, "owner": "postgres", "reads": [["", "", "postgres", "", "same"]], "source": null, "columns": [], "blocking": null, "function": "public.is_odd(integer)", "threshold": null, "created_at": "2027-01-07T20:41:50.948271+00:00", "other_columns": []}]
predicates	[{"part": 1, "slot": null, "model": null, "ordinal": 1, "rule_id": 1, "operator": "=", "threshold": null, "left_table": "public.wide", "left_column": "f", "right_table": "public.wide", "right_column": "f", "constant_type": null, "left_variable": 0, "is_consequence": false, "right_variable": 1}, {"part": 1, "slot": null, "model": null, "ordinal": 2, "rule_id": 1, "operator": "=", "threshold": null, "left_table": "public.wide", "left_column": "a", "right_table": "public.wide", "right_column": "a", "constant_type": null, "left_variable": 0, "is_consequence": true, "right_variable": 1}, {"part": 1, "slot": null, "model": null, "ordinal": 1, "rule_id": 2, "operator": "=", "threshold": null, "left_table": "public.wide", "left_column": "f", "right_table": "public.wide", "right_column": "f", "constant_type": null, "left_variable": 0, "is_consequence": false, "right_variable": 1}, {"part": 1, "slot": null, "model": null, "ordinal": 2, "rule_id": 2, "operator": "=", "threshold": null, "left_table": "public.wide", "left_column": "e", "right_table": "public.wide", "right_column": "e", "constant_type": null, "left_variable": 0, "is_consequence": true, "right_variable": 1}, {"part": 1, "slot": null, "model": null, "ordinal": 1, "rule_id": 3, "operator": "=", "threshold": null, "left_table": "public.wide", "left_column": "d", "right_table": "public.wide", "right_column": "d", "constant_type": null, "left_variable": 0, "is_consequence": false, "right_variable": 1}, {"part": 1, "slot": null, "model": null, "ordinal": 2, "rule_id": 3, "operator": "=", "threshold": null, "left_table": "public.wide", "left_column": "a", "right_table": "public.wide", "right_column": "a", "constant_type": null, "left_variable": 0, "is_consequence": true, "right_variable": 1}, {"part": 1, "slot": null, "model": null, "ordinal": 1, "rule_id": 4, "operator": "=", "threshold": null, "left_table": "public.wide", "left_column": "d", "right_table": "public.wide", "right_column": "d", "constant_type": null, "left_variable": 0, "is_consequence": false, "right_variable": 1}, {"part": 1, "slot": null, "model": null, "ordinal": 2, "rule_id": 4, "operator": "=", "threshold": null, "left_table": "public.wide", "left_column": "b", "right_table": "public.wide", "right_column": "b", "constant_type": null, "left_variable": 0, "is_consequence": true, "right_variable": 1}, {"part": 1, "slot": null, "model": null, "ordinal": 1, "rule_id": 5, "operator": "=", "threshold": null, "left_table": "public.wide", "left_column": "a", "right_table": "public.wide", "right_column": "a", "constant_type": null, "left_variable": 0, "is_consequence": false, "right_variable": 1}, {"part": 1, "slot": null, "model": null, "ordinal": 2, "rule_id": 5, "operator": "=", "threshold": null, "left_table": "public.wide", "left_column": "e", "right_table": "public.wide", "right_column": "e", "constant_type": null, "left_variable": 0, "is_consequence": false, "right_variable": 1}, {"part": 1, "slot": null, "model": null, "ordinal": 3, "rule_id": 5, "operator": "=", "threshold": null, "left_table": "public.wide", "left_column": "f", "right_table": "public.wide", "right_column": "f", "constant_type": null, "left_variable": 0, "is_consequence": true, "right_variable": 1}, {"part": 1, "slot": null, "model": null, "ordinal": 1, "rule_id": 6, "operator": "=", "threshold": null, "left_table": "public.wide", "left_column": "a", "right_table": "public.wide", "right_column": "a", "constant_type": null, "left_variable": 0, "is_consequence": false, "right_variable": 1}, {"part": 1, "slot": null, "model": null, "ordinal": 2, "rule_id": 6, "operator": "=", "threshold": null, "left_table": "public.wide", "left_column": "b", "right_table": "public.wide", "right_column": "b", "constant_type": null, "left_variable": 0, "is_consequence": false, "right_variable": 1}, {"part": 1, "slot": null, "model": null, "ordinal": 3, "rule_id": 6, "operator": "=", "threshold": null, "left_table": "public.wide", "left_column": "d", "right_table": "public.wide", "right_column": "d", "constant_type": null, "left_variable": 0, "is_consequence": true, "right_variable": 1}, {"part": 1, "slot": null, "model": null, "ordinal": 1, "rule_id": 7, "operator": "=", "threshold": null, "left_table": "public.orders", "left_column": "product_id", "right_table": "public.products", "right_column": "id", "constant_type": null, "left_variable": 0, "is_consequence": false, "right_variable": 1}, {"part": 1, "slot": null, "model": null, "ordinal": 2, "rule_id": 7, "operator": "=", "threshold": null, "left_table": "public.orders", "left_column": "unit_price", "right_table": "public.products", "right_column": "price", "constant_type": null, "left_variable": 0, "is_consequence": true, "right_variable": 1}, {"part": 1, "slot": null, "model": null, "ordinal": 1, "rule_id": 8, "operator": "=", "threshold": null, "left_table": "public.orders", "left_column": "product_id", "right_table": "public.orders", "right_column": "product_id", "constant_type": null, "left_variable": 0, "is_consequence": false, "right_variable": 1}, {"part": 1, "slot": null, "model": null, "ordinal": 2, "rule_id": 8, "operator": "=", "threshold": null, "left_table": "public.orders", "left_column": "unit_price", "right_table": "public.orders", "right_column": "unit_price", "constant_type": null, "left_variable": 0, "is_consequence": true, "right_variable": 1}, {"part": 1, "slot": null, "model": null, "ordinal": 1, "rule_id": 9, "operator": "=", "threshold": null, "left_table": "public.orders", "left_column": "unit_price", "right_table": "public.orders", "right_column": "unit_price", "constant_type": null, "left_variable": 0, "is_consequence": false, "right_variable": 1}, {"part": 1, "slot": null, "model": null, "ordinal": 2, "rule_id": 9, "operator": "=", "threshold": null, "left_table": "public.orders", "left_column": "product_id", "right_table": "public.orders", "right_column": "product_id", "constant_type": null, "left_variable": 0, "is_consequence": true, "right_variable": 1}, {"part": 1, "slot": 1, "model": null, "ordinal": 1, "rule_id": 11, "operator": "=", "threshold": null, "left_table": "public.orders", "left_column": "City", "right_table": null, "right_column": null, "constant_type": "text", "left_variable": 0, "is_consequence": false, "right_variable": null}, {"part": 1, "slot": 2, "model": null, "ordinal": 2, "rule_id": 11, "operator": "=", "threshold": null, "left_table": "public.orders", "left_column": "zip", "right_table": null, "right_column": null, "constant_type": "integer", "left_variable": 0, "is_consequence": true, "right_variable": null}, {"part": 1, "slot": null, "model": null, "ordinal": 1, "rule_id": 10, "operator": "=", "threshold": null, "left_table": "public.orders", "left_column": "zip", "right_table": "public.orders", "right_column": "zip", "constant_type": null, "left_variable": 0, "is_consequence": false, "right_variable": 1}, {"part": 1, "slot": null, "model": null, "ordinal": 2, "rule_id": 10, "operator": "=", "threshold": null, "left_table": "public.orders", "left_column": "City", "right_table": "public.orders", "right_column": "City", "constant_type": null, "left_variable": 0, "is_consequence": true, "right_variable": 1}, {"part": 1, "slot": 1, "model": null, "ordinal": 1, "rule_id": 13, "operator": ">=", "threshold": null, "left_table": "public.orders", "left_column": "ordered_on", "right_table": null, "right_column": null, "constant_type": "date", "left_variable": 0, "is_consequence": false, "right_variable": null}, {"part": 1, "slot": 2, "model": null, "ordinal": 2, "rule_id": 13, "operator": "<", "threshold": null, "left_table": "public.orders", "left_column": "quantity", "right_table": null, "right_column": null, "constant_type": "integer", "left_variable": 0, "is_consequence": true, "right_variable": null}, {"part": 1, "slot": null, "model": null, "ordinal": 1, "rule_id": 14, "operator": "REFERENCES", "threshold": null, "left_table": "public.orders", "left_column": "product_id", "right_table": "public.products", "right_column": "id", "constant_type": null, "left_variable": 0, "is_consequence": true, "right_variable": 1}, {"part": 1, "slot": null, "model": null, "ordinal": 1, "rule_id": 15, "operator": "UNIQUE", "threshold": null, "left_table": "public.orders", "left_column": "product_id", "right_table": null, "right_column": null, "constant_type": null, "left_variable": 0, "is_consequence": true, "right_variable": null}, {"part": 2, "slot": null, "model": null, "ordinal": 1, "rule_id": 15, "operator": "UNIQUE", "threshold": null, "left_table": "public.orders", "left_column": "ordered_on", "right_table": null, "right_column": null, "constant_type": null, "left_variable": 0, "is_consequence": true, "right_variable": null}, {"part": 1, "slot": null, "model": null, "ordinal": 1, "rule_id": 16, "operator": "IS NOT NULL", "threshold": null, "left_table": "public.orders", "left_column": "zip", "right_table": null, "right_column": null, "constant_type": null, "left_variable": 0, "is_consequence": true, "right_variable": null}, {"part": 1, "slot": null, "model": "edit", "ordinal": 1, "rule_id": 17, "operator": "ree_match", "threshold": 0.8, "left_table": "public.people", "left_column": "name", "right_table": "public.people", "right_column": "name", "constant_type": null, "left_variable": 0, "is_consequence": false, "right_variable": 1}, {"part": 1, "slot": null, "model": "known", "ordinal": 2, "rule_id": 17, "operator": "ree_match", "threshold": null, "left_table": "public.people", "left_column": "id", "right_table": "public.people", "right_column": "id", "constant_type": null, "left_variable": 0, "is_consequence": true, "right_variable": 1}, {"part": 1, "slot": null, "model": "person", "ordinal": 1, "rule_id": 18, "operator": "ree_match", "threshold": null, "left_table": "public.people", "left_column": "name", "right_table": "public.people", "right_column": "name", "constant_type": null, "left_variable": 0, "is_consequence": false, "right_variable": 1}, {"part": 2, "slot": null, "model": "person", "ordinal": 1, "rule_id": 18, "operator": "ree_match", "threshold": null, "left_table": "public.people", "left_column": "phone", "right_table": "public.people", "right_column": "phone", "constant_type": null, "left_variable": 0, "is_consequence": false, "right_variable": 1}, {"part": 1, "slot": null, "model": null, "ordinal": 2, "rule_id": 18, "operator": "=", "threshold": null, "left_table": "public.people", "left_column": "phone", "right_table": "public.people", "right_column": "phone", "constant_type": null, "left_variable": 0, "is_consequence": true, "right_variable": 1}, {"part": 1, "slot": null, "model": "odd", "ordinal": 1, "rule_id": 19, "operator": "ree_match", "threshold": null, "left_table": "public.people", "left_column": "id", "right_table": null, "right_column": null, "constant_type": null, "left_variable": 0, "is_consequence": false, "right_variable": null}, {"part": 1, "slot": 1, "model": null, "ordinal": 2, "rule_id": 19, "operator": ">", "threshold": null, "left_table": "public.people", "left_column": "phone", "right_table": null, "right_column": null, "constant_type": "integer", "left_variable": 0, "is_consequence": true, "right_variable": null}, {"part": 1, "slot": 1, "model": null, "ordinal": 1, "rule_id": 20, "operator": "=", "threshold": null, "left_table": "public.orders", "left_column": "product_id", "right_table": null, "right_column": null, "constant_type": "integer", "left_variable": 0, "is_consequence": false, "right_variable": null}, {"part": 1, "slot": 2, "model": null, "ordinal": 2, "rule_id": 20, "operator": "=", "threshold": null, "left_table": "public.orders", "left_column": "unit_price", "right_table": null, "right_column": null, "constant_type": "numeric", "left_variable": 0, "is_consequence": true, "right_variable": null}, {"part": 1, "slot": 1, "model": null, "ordinal": 1, "rule_id": 21, "operator": ">", "threshold": null, "left_table": "public.dropped", "left_column": "price", "right_table": null, "right_column": null, "constant_type": "numeric", "left_variable": 0, "is_consequence": true, "right_variable": null}]
pruning_models	[{"data": "\\\\x01000000ab857d102759949788cebf401002ce3f14ba3f405e5335400b8cbe3d2939f2bf75d942400b8cbe3dcf3c14c0f0ab48400b8cbe3de30c1ec0b8e88e400b8cbe3d118378c0212824400b8cbe3d337689bf72c65b400b8cbe3dbe5939c0b6081f400b8cbe3dff4d44beb6081f400b8cbe3db9279cbeb6081f400b8cbe3dbbf84abdb6081f400b8cbe3d0cea12bfb6081f400b8cbe3dff4d44beb6081f400b8cbe3dd78c8bbe0000803f0000803f0000803f4e5b043e602f8bbf5fc3adbeda7a75be3d4630bfcbf03a3d3b00d7bf44627e3fc4e027bf001a493ffac6693e0e2d44bdc95d493f360a013f7fa77a3ff4683d3fd3c7c2bd1d8f4d3f6b610ebe990a50be78f9253f6f8f85befbb6123faa192abf0468313f3fb88cbff907ed3dffed0e3e5c04023f81fda4bed38e59bf59e04fbfe9383c3dca0526bd71920b3e87f77ebef88414bec9835fbea8a6f03c40fb4d3ebcca09bc805fd63de3d40c3f859f1cbe1fd8ef3e8071593e28c4f0be37740d3db830143ea057bdbe65425dbe5ad6783e089dc53c50db33bc1af412bed106babe364ea5be2fcff4bdc8a0643e6941b3bd491a243ffc7ec53e5a4994be1652dcbe528bf7bbec88bb3c4bbada3dd3cb593e30a2ff3d00ab74bec05adcbcac6ebebd2a7084be4c70dabeb3ac6e3eb99902bf3322073fb533d5bd2e8c10be3a5dab3d5a701abf83206a3e374a84bd773f8c3e9fc7d03e75631fbef74e1dbec7a8de3c64011b3ee38d4b3e4e3bd7befcd334bec3b640bf97bba4bed670efbdb413663b1f2f413ee3bb0abe75e102bfcc9176bec73710bfc849d33bb44259be47783fbd441916bf78b5db3e43ec0a3fbdee523e16b25fbdff806d3e4f936f3ed50c13bee66622bfc0e5a63de3369abe06789b3ea6cb3abe1edb883d813c07be7b69883d940a953d54fffd3e8ede483ed48eaabe42ed9ebe1a42d4bed2c10a3e86898a3e1617eabb88a2173da9683bbee4f2163d8fdd8a3ed3ca943e65772abed7488bbe07528a3dee69f33e782e063ff0c0c83e45b5ea3db20945bea212d73e89e1dcbdb2b0393c2539973ec58bb13e0cc403be386a3abef4b8dc3c1837f43eb8bc913d68bbf33c101d803eca9b17bf2253babe706a693d6a34a43ef5e8493ed3d391be7da1173c212fc43ef45ee4be79b73a3d1d3ab73e76326dbe12a1983e371f0bbbc49ce93e534f843e3d83d7be91c501be69a2f9bc7a8e68bdae535cbd15b39ebd81badebe4828693e10d64d3e0c32a4bd2569d43e6102dfbee05da6bef6a685bd2aad24bc843748bd2dda35bfb2aac5be6068f6bec844a8beafb0bc3d09e4ad3e264a483e2dc3d6bd14bb763ea5b8b83d57be8dbe376ddcbe6e9a09bf7e674abece9761be7ac8113ee9118bbece3322bfeeb9b73e69452a3d436cc23e9087793e645fa83df29f2fbc0794af3d9c2e373d63bb553ed393b0bed507493e2187a5befdb6f63d64bea03e19e57ebed6ca18bf3a65043e9497fd3e6532acbe575edd3d0724ae3eecef35beebb48ebc5030523ea87057bd5057993e7b13bbbea3372abeadf1a0beec08c4be525ac73da726dd3ec2a3513d1fed3cbd5eb724be8921813e8a47c63e6b60abbee8889b3eb6c6743e77097bbe7057a1bef55b1cbe80b943be70e5cdbdb35b86be20ba3c3fb1719abe0578893ee18683be8ed69b3ee0fa75be2af2f93e93a7183dc633dabd4516c9bde23a0ebe08f9093e89a47bbe7f9e8a3d233c63be22264c3ef075ed3e6289803ec1cdc63e7037963d7acc51beb40338be607b403f06a44ebd4d8934beb711973e9186533ee9a4253f9d8e8e3ca0a51d3f4ee3983e91c3c03e81a050be71e759bdbd93febd7441513f861f8ebea773133f44ab843de638283f16ec1e3daa396fbd7dbaeabed22e423d7661153f55153dbf97391b3ebe0335be66cdabbd09b5c33eaae9273fcef029bec1fc053f53a955bf2bfbe43e567d42be1622ae3eb0c71cbf353f583c51afd6becdd56cbd4a6ab9bdbb09303ec85c97be375b21be248cdcbedfa786bd6f590f3ece3128beaae1bb3c865c9abdbb4bfe3dbdea65be13bb7bbea2f9a53e3b10273e3221a53d10b2af3eb25117bdd2658e3ced70ec3eff859a3d20fff2bef1e2feba4bd4a53ef9e91fbec916c13bca627b3e2076a1be66ffd1beea9e88be4ec0b0bea3fcf43ded9bb9be28c8b33efcddb3bea768973eeddfb33e42c40c3f54e83ebe5c13b73ea0c0983dd5b0d23e29b63fbd8cbd763c1e91b6bdc7962a3f045f983cc84567be746b4a3ee575293e19095a3e7034acbdb708b73e5a15bdbe78e1063fbff3f0be3efef2be092325befb31b03ef4970ebed5be1e3ea7413ebf8da632bd2138d73ea36448be81e2063f2d842cbfae56b5bec1ce1cbe8ad70bbe7ace15bfe7f713be7f646fbe3b382f3ed951c53d096b30be20e3e3be0a94113f9d6013be412857bd74a1f23d729b3d3ebb19103f97d1aa3ec2f62abd1873aabe7b65773ed51d73be1395bb3e657698bd4cb2f03e3c13ddbe1688a5be14c54dbe7be260beaf70003f254325bea927d33e9d33a5be3efe3ebe1e6c97be54c24e3ef58914bfcb0a543e74fca93e403822be34a8923e4a67d9becfb7273e01433c3fd392f13e2dc0093e9665d03ed8dbf83ce694093f483451beaa41fbbe6b4de03eda3cdd3ee9eded3e1d2c013fe7a8223ee8f2e9be2d14263e8b82143fe1f89d3e1ebb0d3f60a00ebf8f0a393f664ebebebf0b1e3fa0099b3e69af8ebea9f651bea099df3e302b06bf1b808d3e94c8113fe5e31cbf5eae65b9d101493e336b1c3f7c54703e038be9bd67ed103ec7eddabe347c803ebb93b3be3d95e1be4f7ab9bdc996bcbd88720a3eee23fe3d2437013faa08b9be3a1310be4ddf95bd3c821b3ffe8c1c3ef23b43bdb464983e5d6e0bbf0340d43d7a2a6ebeeb8c8dbe59b1debe1714023f8b88e5bd2bcd0c3fbcdce93e557302be5dc7abbee99814becde2e93e0a65ab3e3c629bbe13370d3f2e5d35bed6a7cb3deed994bea9fb803e7b98c93e8a3f84be866fe03dc9b1ce3ee76122bee26480bebbeb1cbeea4cb2bd0dd71f3e43041f3fa30ce8bde1501f3f286b25bfd7a5a33ee75395bccf55b13da4ebeebca2182b3f561c0b3d1294bd3bbc46d13e195430be2c89b3be756facbe1b51d5bd53dd0fbe118a53be4f86083e8d6d8c3df1ebda3ef7d35b3ea273ad3e28ec9fbdc0da0a3ebe3c303d67e6f9bdb526c33e170500bed8d4ddbdd60e3cbd3b08ee3e410e453edac959bead27de3e938e36be22857d3ec1c6bcbde6d2adbdb2036ebef3fe993e521a87be106b863e503f07bf6012c93ed92549bc0814dcbc9c9f99bfc70f4dbe50c9b23ef89d45bf8f3b003f30c22bbf558be23c6c82b73ee72a5c3e7b23e3be860a543e5c09b5be7747b5be31b38f46", "owner": "postgres", "reads": [["public", "wide", "postgres", "", "same"], ["public", "wide", "postgres", "a", "same"], ["public", "wide", "postgres", "b", "same"], ["public", "wide", "postgres", "c", "same"], ["public", "wide", "postgres", "d", "same"], ["public", "wide", "postgres", "e", "same"], ["public", "wide", "postgres", "f", "same"], ["", "", "postgres", "", "same"]], "run_id": 1, "source": "public.wide", "ruleset": "wide", "trained_at": "2027-01-07T20:41:50.984124+00:00", "source_rows": 400}]
repairs	[{"owner": "postgres", "reads": [["public", "orders", "postgres", "City", "same"], ["public", "orders", "postgres", "id", "same"], ["", "", "postgres", "", "same"]], "source": "public.orders", "ordinal": 1, "row_key": {"id": 50}, "rule_id": 10, "new_value": "O'City\\\\0", "old_value": "Typo50", "repair_id": 1, "undone_at": null, "column_name": "City", "probability": 0.99, "repaired_at": "2027-01-07T20:41:51.048059+00:00"}, {"owner": "postgres", "reads": [["public", "orders", "postgres", "City", "same"], ["public", "orders", "postgres", "id", "same"], ["", "", "postgres", "", "same"]], "source": "public.orders", "ordinal": 2, "row_key": {"id": 150}, "rule_id": 10, "new_value": "O'City\\\\1", "old_value": "Typo150", "repair_id": 1, "undone_at": null, "column_name": "City", "probability": 0.99, "repaired_at": "2027-01-07T20:41:51.048059+00:00"}]
rules	[{"note": null, "rule": "public.wide t0, public.wide t1: t0.f = t1.f -> t0.a = t1.a", "owner": "postgres", "reads": [["public", "wide", "postgres", "", "same"], ["public", "wide", "postgres", "a", "same"], ["public", "wide", "postgres", "f", "same"], ["", "", "postgres", "", "same"]], "score": 0.9866083907491306, "origin": "discover", "run_id": 1, "status": "discovered", "tables": ["public.wide", "public.wide"], "meaning": "1d76fb33-5a99-163d-b2b0-0579bc5f763b", "rule_id": 1, "ruleset": "wide", "support": 7220, "identity": "7d70a351-b47b-6d12-04aa-9af18c59be0c", "patterns": 0, "tolerance": 0, "confidence": 1, "created_at": "2027-01-07T20:41:50.948636+00:00", "exceptions": 0, "violations": 0}, {"note": null, "rule": "public.wide t0, public.wide t1: t0.f = t1.f -> t0.e = t1.e", "owner": "postgres", "reads": [["public", "wide", "postgres", "", "same"], ["public", "wide", "postgres", "e", "same"], ["public", "wide", "postgres", "f", "same"], ["", "", "postgres", "", "same"]], "score": 0.9866083907491306, "origin": "discover", "run_id": 1, "status": "discovered", "tables": ["public.wide", "public.wide"], "meaning": "94bbf647-da7e-d67a-f5aa-c37b26725ce1", "rule_id": 2, "ruleset": "wide", "support": 7220, "identity": "e9df0749-c195-8019-ad88-218953000374", "patterns": 0, "tolerance": 0, "confidence": 1, "created_at": "2027-01-07T20:41:50.948636+00:00", "exceptions": 0, "violations": 0}, {"note": null, "rule": "public.wide t0, public.wide t1: t0.d = t1.d -> t0.a = t1.a", "owner": "postgres", "reads": [["public", "wide", "postgres", "", "same"], ["public", "wide", "postgres", "a", "same"], ["public", "wide", "postgres", "d", "same"], ["", "", "postgres", "", "same"]], "score": 0.9479504405719592, "origin": "discover", "run_id": 1, "status": "discovered", "tables": ["public.wide", "public.wide"], "meaning": "09773235-f998-6961-6ecc-99da00465273", "rule_id": 3, "ruleset": "wide", "support": 1690, "identity": "1ccd5703-fb5d-c153-5fd9-32f808bad8b8", "patterns": 0, "tolerance": 0, "confidence": 1, "created_at": "2027-01-07T20:41:50.948636+00:00", "exceptions": 0, "violations": 0}, {"note": null, "rule": "public.wide t0, public.wide t1: t0.d = t1.d -> t0.b = t1.b", "owner": "postgres", "reads": [["public", "wide", "postgres", "", "same"], ["public", "wide", "postgres", "b", "same"], ["public", "wide", "postgres", "d", "same"], ["", "", "postgres", "", "same"]], "score": 0.9479504405719592, "origin": "discover", "run_id": 1, "status": "discovered", "tables": ["public.wide", "public.wide"], "meaning": "f56a8576-3d06-9090-d408-7a7e17b0a0fc", "rule_id": 4, "ruleset": "wide", "support": 1690, "identity": "39b2a53e-1dd5-968d-e366-499b6bb8f6b6", "patterns": 0, "tolerance": 0, "confidence": 1, "created_at": "2027-01-07T20:41:50.948636+00:00", "exceptions": 0, "violations": 0}, {"note": null, "rule": "public.wide t0, public.wide t1: t0.a = t1.a AND t0.e = t1.e -> t0.f = t1.f", "owner": "postgres", "reads": [["public", "wide", "postgres", "", "same"], ["public", "wide", "postgres", "a", "same"], ["public", "wide", "postgres", "e", "same"], ["public", "wide", "postgres", "f", "same"], ["", "", "postgres", "", "same"]], "score": 0.7892867125993046, "origin": "discover", "run_id": 1, "status": "discovered", "tables": ["public.wide", "public.wide"], "meaning": "b51dcac3-7fc8-1fc0-bc36-b81eb1482e00", "rule_id": 5, "ruleset": "wide", "support": 7220, "identity": "afc4aab6-247e-a611-e049-eae6a86f5433", "patterns": 0, "tolerance": 0, "confidence": 1, "created_at": "2027-01-07T20:41:50.948636+00:00", "exceptions": 0, "violations": 0}, {"note": null, "rule": "public.wide t0, public.wide t1: t0.a = t1.a AND t0.b = t1.b -> t0.d = t1.d", "owner": "postgres", "reads": [["public", "wide", "postgres", "", "same"], ["public", "wide", "postgres", "a", "same"], ["public", "wide", "postgres", "b", "same"], ["public", "wide", "postgres", "d", "same"], ["", "", "postgres", "", "same"]], "score": 0.7583603524575674, "origin": "discover", "run_id": 1, "status": "discovered", "tables": ["public.wide", "public.wide"], "meaning": "e6079fdc-98ef-6256-21ad-51edb1571200", "rule_id": 6, "ruleset": "wide", "support": 1690, "identity": "ad4ae87f-3d54-9da7-91ad-abd0bd13ed55", "patterns": 0, "tolerance": 0, "confidence": 1, "created_at": "2027-01-07T20:41:50.948636+00:00", "exceptions": 0, "violations": 0}, {"note": null, "rule": "public.orders t0, public.products t1: t0.product_id = t1.id -> t0.unit_price = t1.price", "owner": "postgres", "reads": [["public", "orders", "postgres", "", "same"], ["public", "orders", "postgres", "product_id", "same"], ["public", "orders", "postgres", "unit_price", "same"], ["public", "products", "postgres", "", "same"], ["public", "products", "postgres", "id", "same"], ["public", "products", "postgres", "price", "same"], ["", "", "postgres", "", "same"]], "score": 1, "origin": "discover", "run_id": 2, "status": "discovered", "tables": ["public.orders", "public.products"], "meaning": "c0a95e18-825d-f695-90d6-7d69f6bc4b63", "rule_id": 7, "ruleset": "orders", "support": 300, "identity": "1901b4fc-4501-aa56-a0ce-2c14dcae96bc", "patterns": 0, "tolerance": 0, "confidence": 1, "created_at": "2027-01-07T20:41:50.991694+00:00", "exceptions": 0, "violations": 0}, {"note": null, "rule": "public.orders t0, public.orders t1: t0.product_id = t1.product_id -> t0.unit_price = t1.unit_price", "owner": "postgres", "reads": [["public", "orders", "postgres", "", "same"], ["public", "orders", "postgres", "product_id", "same"], ["public", "orders", "postgres", "unit_price", "same"], ["", "", "postgres", "", "same"]], "score": 0.991560426928271, "origin": "discover", "run_id": 2, "status": "discovered", "tables": ["public.orders", "public.orders"], "meaning": "0ccae649-58f9-b415-6d89-bea6309659db", "rule_id": 8, "ruleset": "orders", "support": 8700, "identity": "cdec2b40-4098-be64-c38c-2fca5e482e03", "patterns": 0, "tolerance": 0, "confidence": 1, "created_at": "2027-01-07T20:41:50.991694+00:00", "exceptions": 0, "violations": 0}, {"note": null, "rule": "public.orders t0, public.orders t1: t0.unit_price = t1.unit_price -> t0.product_id = t1.product_id", "owner": "postgres", "reads": [["public", "orders", "postgres", "", "same"], ["public", "orders", "postgres", "product_id", "same"], ["public", "orders", "postgres", "unit_price", "same"], ["", "", "postgres", "", "same"]], "score": 0.991560426928271, "origin": "discover", "run_id": 2, "status": "discovered", "tables": ["public.orders", "public.orders"], "meaning": "90812926-9d14-20a6-ca4f-0cd87a68aff7", "rule_id": 9, "ruleset": "orders", "support": 8700, "identity": "c36553bf-323e-1d64-5aac-d5aaf4a19c3d", "patterns": 0, "tolerance": 0, "confidence": 1, "created_at": "2027-01-07T20:41:50.991694+00:00", "exceptions": 0, "violations": 0}, {"note": null, "rule": "public.orders t0: t0.\\"City\\" = E'O''City\\\\\\\\3' -> t0.zip = 6", "owner": "postgres", "reads": [["public", "orders", "postgres", "", "same"], ["public", "orders", "postgres", "City", "same"], ["public", "orders", "postgres", "zip", "same"], ["", "", "postgres", "", "same"]], "score": 0.5230048616625979, "origin": "discover", "run_id": 2, "status": "rejected", "tables": ["public.orders"], "meaning": "a12c98cf-c0ff-8c60-58ff-b180c12a845b", "rule_id": 11, "ruleset": "orders", "support": 43, "identity": "65a9a4b2-bd2e-81f4-25db-df0debad39e9", "patterns": 1, "tolerance": 0, "confidence": 1, "created_at": "2027-01-07T20:41:50.991694+00:00", "exceptions": 0, "violations": 0}, {"note": "by zip", "rule": "public.orders t0, public.orders t1: t0.zip = t1.zip -> t0.\\"City\\" = t1.\\"City\\"", "owner": "postgres", "reads": [["public", "orders", "postgres", "", "same"], ["public", "orders", "postgres", "City", "same"], ["public", "orders", "postgres", "zip", "same"], ["", "", "postgres", "", "same"]], "score": 0.9586634438423685, "origin": "discover", "run_id": 2, "status": "accepted", "tables": ["public.orders", "public.orders"], "meaning": "7b56c1de-834b-faf0-301f-7acd40b5379a", "rule_id": 10, "ruleset": "orders", "support": 12390, "identity": "191ef0d4-9cd7-5e83-4af4-fc474b62a106", "patterns": 0, "tolerance": 0, "confidence": 0.9866220735785953, "created_at": "2027-01-07T20:41:50.991694+00:00", "exceptions": 2, "violations": 168}, {"note": null, "rule": "public.orders t0: t0.ordered_on >= '2026-01-05' -> t0.quantity < 3", "owner": "postgres", "reads": [["public", "orders", "postgres", "", "same"], ["public", "orders", "postgres", "ordered_on", "same"], ["public", "orders", "postgres", "quantity", "same"], ["", "", "postgres", "", "same"]], "score": 0.6666666666666666, "origin": "typed", "run_id": null, "status": "accepted", "tables": ["public.orders"], "meaning": "29ade34b-773d-b09b-01eb-f40678f2a4bf", "rule_id": 13, "ruleset": "orders", "support": 174, "identity": "ff61cbd3-1df4-8639-e8cf-e59070c57bb9", "patterns": 1, "tolerance": 0.01, "confidence": 0.6666666666666666, "created_at": "2027-01-07T20:41:51.003136+00:00", "exceptions": 87, "violations": 87}, {"note": null, "rule": "public.orders t0, public.products t1: true -> t0.product_id REFERENCES t1.id", "owner": "postgres", "reads": [["public", "orders", "postgres", "", "same"], ["public", "orders", "postgres", "product_id", "same"], ["public", "products", "postgres", "", "same"], ["public", "products", "postgres", "id", "same"], ["", "", "postgres", "", "same"]], "score": 1, "origin": "typed", "run_id": null, "status": "accepted", "tables": ["public.orders", "public.products"], "meaning": "93902bf0-d75a-5342-d8b5-d7555cc6a170", "rule_id": 14, "ruleset": "orders", "support": 300, "identity": "7b870a83-6f95-0bfb-ad65-9dd79c27ca17", "patterns": 0, "tolerance": 0, "confidence": 1, "created_at": "2027-01-07T20:41:51.005737+00:00", "exceptions": 0, "violations": 0}, {"note": null, "rule": "public.orders t0: true -> UNIQUE (t0.product_id, t0.ordered_on)", "owner": "postgres", "reads": [["public", "orders", "postgres", "", "same"], ["public", "orders", "postgres", "ordered_on", "same"], ["public", "orders", "postgres", "product_id", "same"], ["", "", "postgres", "", "same"]], "score": 1, "origin": "typed", "run_id": null, "status": "accepted", "tables": ["public.orders"], "meaning": "582fa90c-d146-3397-0149-3c9de7d80fed", "rule_id": 15, "ruleset": "orders", "support": 300, "identity": "67a0522a-2c6a-5b00-8ec1-6c7eead97509", "patterns": 0, "tolerance": 0, "confidence": 1, "created_at": "2027-01-07T20:41:51.01147+00:00", "exceptions": 0, "violations": 0}, {"note": null, "rule": "public.orders t0: true -> t0.zip IS NOT NULL", "owner": "postgres", "reads": [["public", "orders", "postgres", "", "same"], ["public", "orders", "postgres", "zip", "same"], ["", "", "postgres", "", "same"]], "score": 1, "origin": "typed", "run_id": null, "status": "accepted", "tables": ["public.orders"], "meaning": "5e478c53-755c-ef03-d4b8-9bac3152d82d", "rule_id": 16, "ruleset": "orders", "support": 300, "identity": "e98cab9d-46a5-1e27-2de6-f47bd0227f31", "patterns": 0, "tolerance": 0, "confidence": 1, "created_at": "2027-01-07T20:41:51.013058+00:00", "exceptions": 0, "violations": 0}, {"note": null, "rule": "public.people t0, public.people t1: ree_match('edit', t0.name, t1.name, 0.8) -> ree_match('known', t0.id, t1.id)", "owner": "postgres", "reads": [["public", "known", "postgres", "a", "same"], ["public", "known", "postgres", "b", "same"], ["public", "people", "postgres", "", "same"], ["public", "people", "postgres", "id", "same"], ["public", "people", "postgres", "name", "same"], ["", "", "postgres", "", "same"]], "score": 0.5, "origin": "typed", "run_id": null, "status": "accepted", "tables": ["public.people", "public.people"], "meaning": "d9e2040e-ab98-4c40-c184-03bcf1c5abd5", "rule_id": 17, "ruleset": "people", "support": 20, "identity": "6856e4d8-9ae9-e0bc-3828-077756ada59c", "patterns": 0, "tolerance": 0, "confidence": 0.5, "created_at": "2027-01-07T20:41:51.014797+00:00", "exceptions": 20, "violations": 20}, {"note": null, "rule": "public.people t0, public.people t1: ree_match('person', ROW(t0.name, t0.phone), ROW(t1.name, t1.phone)) -> t0.phone = t1.phone", "owner": "postgres", "reads": [["public", "people", "postgres", "", "same"], ["public", "people", "postgres", "id", "same"], ["public", "people", "postgres", "name", "same"], ["public", "people", "postgres", "phone", "same"], ["", "", "postgres", "", "same"]], "score": 1, "origin": "typed", "run_id": null, "status": "accepted", "tables": ["public.people", "public.people"], "meaning": "f5930e46-6cd0-919f-36e7-64be8470338f", "rule_id": 18, "ruleset": "people", "support": 40, "identity": "728f4a6a-2958-f24e-881c-e05343b05250", "patterns": 0, "tolerance": 0, "confidence": 1, "created_at": "2027-01-07T20:41:51.017333+00:00", "exceptions": 0, "violations": 0}, {"note": null, "rule": "public.people t0: ree_match('odd', t0.id) -> t0.phone > 1", "owner": "postgres", "reads": [["public", "people", "postgres", "", "same"], ["public", "people", "postgres", "id", "same"], ["public", "people", "postgres", "phone", "same"], ["", "", "postgres", "", "same"]], "score": 1, "origin": "typed", "run_id": null, "status": "accepted", "tables": ["public.people"], "meaning": "df6e7a62-2b5c-62d9-c1a3-eab2d3914f41", "rule_id": 19, "ruleset": "people", "support": 20, "identity": "b56dde20-6de1-93e2-d6f2-003b57616fca", "patterns": 1, "tolerance": 0, "confidence": 1, "created_at": "2027-01-07T20:41:51.039716+00:00", "exceptions": 0, "violations": 0}, {"note": null, "rule": "public.orders t0: t0.product_id = _ -> t0.unit_price = _", "owner": "postgres", "reads": [["public", "orders", "postgres", "", "same"], ["public", "orders", "postgres", "product_id", "same"], ["public", "orders", "postgres", "unit_price", "same"], ["", "", "postgres", "", "same"]], "score": 1, "origin": "typed", "run_id": null, "status": "accepted", "tables": ["public.orders"], "meaning": "20cf35aa-2a50-663a-a799-41d6248c6a87", "rule_id": 20, "ruleset": "prices", "support": 60, "identity": "8715d51b-f093-7ed6-ef8c-503ee2152fcf", "patterns": 2, "tolerance": 0, "confidence": 1, "created_at": "2027-01-07T20:41:51.041782+00:00", "exceptions": 0, "violations": 0}, {"note": null, "rule": "public.dropped t0: true -> t0.price > 0", "owner": "postgres", "reads": [["public", "dropped", "postgres", "", "gone"], ["public", "dropped", "postgres", "price", "gone"], ["", "", "postgres", "", "same"]], "score": 1, "origin": "typed", "run_id": null, "status": "accepted", "tables": ["public.dropped"], "meaning": "08492801-3cad-df9d-1d11-c0572c1fd815", "rule_id": 21, "ruleset": "dropped", "support": 10, "identity": "0caa9a64-f97b-a4c6-9c59-6ec0ed4bf10f", "patterns": 1, "tolerance": 0, "confidence": 1, "created_at": "2027-01-07T20:41:51.056347+00:00", "exceptions": 0, "violations": 0}]
runs	[{"joins": [], "owner": "postgres", "reads": [["public", "wide", "postgres", "", "same"], ["public", "wide", "postgres", "a", "same"], ["public", "wide", "postgres", "b", "same"], ["public", "wide", "postgres", "c", "same"], ["public", "wide", "postgres", "d", "same"], ["public", "wide", "postgres", "e", "same"], ["public", "wide", "postgres", "f", "same"], ["", "", "postgres", "", "same"]], "rules": 6, "method": "discover", "rounds": 0, "run_id": 1, "source": "public.wide", "pruning": "dqn", "ruleset": "wide", "seconds": 0.034544836, "threads": 2, "min_rows": 5, "sampling": "none", "saved_at": "2027-01-07T20:41:50.983845+00:00", "arguments": {"save": true, "seed": 0, "expand": false, "reduce": true, "source": "public.wide", "pruning": "dqn", "recover": true, "sampling": "auto", "max_predicates": 3, "min_confidence": 0.9}, "timed_out": false, "exhaustive": false, "min_support": 20, "peak_memory": 705104, "source_rows": 400, "sample_ratio": 1, "max_variables": 2, "phase_seconds": {"read": 0.000368, "cover": 0.000312, "search": 0.028665, "predicates": 0.002317}, "min_confidence": 0.9, "candidates_pruned": 13, "candidates_counted": 412}, {"joins": ["orders.product_id = products.id"], "owner": "postgres", "reads": [["public", "orders", "postgres", "", "same"], ["public", "orders", "postgres", "City", "same"], ["public", "orders", "postgres", "id", "same"], ["public", "orders", "postgres", "ordered_on", "same"], ["public", "orders", "postgres", "product_id", "same"], ["public", "orders", "postgres", "quantity", "same"], ["public", "orders", "postgres", "unit_price", "same"], ["public", "orders", "postgres", "zip", "same"], ["public", "products", "postgres", "", "same"], ["public", "products", "postgres", "id", "same"], ["public", "products", "postgres", "name", "same"], ["public", "products", "postgres", "price", "same"], ["", "", "postgres", "", "same"]], "rules": 5, "method": "discover", "rounds": 0, "run_id": 2, "source": "public.orders", "pruning": "none", "ruleset": "orders", "seconds": 0.002035647, "threads": 2, "min_rows": 5, "sampling": "none", "saved_at": "2027-01-07T20:41:50.994036+00:00", "arguments": {"save": true, "seed": 0, "expand": false, "reduce": true, "source": "public.orders", "pruning": "auto", "recover": true, "related": ["public.products"], "sampling": "auto", "max_predicates": 3, "min_confidence": 0.9}, "timed_out": false, "exhaustive": true, "min_support": 20, "peak_memory": 243712, "source_rows": 300, "sample_ratio": 1, "max_variables": 4, "phase_seconds": {"read": 0.000546, "cover": 0.000112, "search": 0.00086, "predicates": 0.000249}, "min_confidence": 0.9, "candidates_pruned": 41, "candidates_counted": 308}]
tableaux	[{"score": 0.5230048616625979, "pattern": 1, "rule_id": 11, "support": 43, "constants": ["O'City\\\\3", "6"], "confidence": 1, "exceptions": 0, "violations": 0}, {"score": 0.6666666666666666, "pattern": 1, "rule_id": 13, "support": 174, "constants": ["2026-01-05", "3"], "confidence": 0.6666666666666666, "exceptions": 87, "violations": 87}, {"score": 1, "pattern": 1, "rule_id": 19, "support": 20, "constants": ["1"], "confidence": 1, "exceptions": 0, "violations": 0}, {"score": null, "pattern": 1, "rule_id": 20, "support": null, "constants": ["1", "11.25"], "confidence": null, "exceptions": null, "violations": null}, {"score": null, "pattern": 2, "rule_id": 20, "support": null, "constants": ["2", "12.50"], "confidence": null, "exceptions": null, "violations": null}, {"score": 1, "pattern": 1, "rule_id": 21, "support": 10, "constants": ["0"], "confidence": 1, "exceptions": 0, "violations": 0}]
\.

COPY public.wide (a, b, c, d, e, f) FROM stdin;
1	1	1	1	1	1
2	2	2	2	2	2
3	3	3	3	0	3
4	4	4	4	1	4
5	5	5	5	2	5
6	6	6	6	0	6
0	7	7	7	1	7
1	8	8	8	2	8
2	9	9	9	0	9
3	10	10	10	1	10
4	0	11	11	2	11
5	1	12	12	0	12
6	2	0	13	1	13
0	3	1	14	2	14
1	4	2	15	0	15
2	5	3	16	1	16
3	6	4	17	2	17
4	7	5	18	0	18
5	8	6	19	1	19
6	9	7	20	2	20
0	10	8	21	0	0
1	0	9	22	1	1
2	1	10	23	2	2
3	2	11	24	0	3
4	3	12	25	1	4
5	4	0	26	2	5
6	5	1	27	0	6
0	6	2	28	1	7
1	7	3	29	2	8
2	8	4	30	0	9
3	9	5	31	1	10
4	10	6	32	2	11
5	0	7	33	0	12
6	1	8	34	1	13
0	2	9	35	2	14
1	3	10	36	0	15
2	4	11	37	1	16
3	5	12	38	2	17
4	6	0	39	0	18
5	7	1	40	1	19
6	8	2	41	2	20
0	9	3	42	0	0
1	10	4	43	1	1
2	0	5	44	2	2
3	1	6	45	0	3
4	2	7	46	1	4
5	3	8	47	2	5
6	4	9	48	0	6
0	5	10	49	1	7
1	6	11	50	2	8
2	7	12	51	0	9
3	8	0	52	1	10
4	9	1	53	2	11
5	10	2	54	0	12
6	0	3	55	1	13
0	1	4	56	2	14
1	2	5	57	0	15
2	3	6	58	1	16
3	4	7	59	2	17
4	5	8	60	0	18
5	6	9	61	1	19
6	7	10	62	2	20
0	8	11	63	0	0
1	9	12	64	1	1
2	10	0	65	2	2
3	0	1	66	0	3
4	1	2	67	1	4
5	2	3	68	2	5
6	3	4	69	0	6
0	4	5	70	1	7
1	5	6	71	2	8
2	6	7	72	0	9
3	7	8	73	1	10
4	8	9	74	2	11
5	9	10	75	0	12
6	10	11	76	1	13
0	0	12	0	2	14
1	1	0	1	0	15
2	2	1	2	1	16
3	3	2	3	2	17
4	4	3	4	0	18
5	5	4	5	1	19
6	6	5	6	2	20
0	7	6	7	0	0
1	8	7	8	1	1
2	9	8	9	2	2
3	10	9	10	0	3
4	0	10	11	1	4
5	1	11	12	2	5
6	2	12	13	0	6
0	3	0	14	1	7
1	4	1	15	2	8
2	5	2	16	0	9
3	6	3	17	1	10
4	7	4	18	2	11
5	8	5	19	0	12
6	9	6	20	1	13
0	10	7	21	2	14
1	0	8	22	0	15
2	1	9	23	1	16
3	2	10	24	2	17
4	3	11	25	0	18
5	4	12	26	1	19
6	5	0	27	2	20
0	6	1	28	0	0
1	7	2	29	1	1
2	8	3	30	2	2
3	9	4	31	0	3
4	10	5	32	1	4
5	0	6	33	2	5
6	1	7	34	0	6
0	2	8	35	1	7
1	3	9	36	2	8
2	4	10	37	0	9
3	5	11	38	1	10
4	6	12	39	2	11
5	7	0	40	0	12
6	8	1	41	1	13
0	9	2	42	2	14
1	10	3	43	0	15
2	0	4	44	1	16
3	1	5	45	2	17
4	2	6	46	0	18
5	3	7	47	1	19
6	4	8	48	2	20
0	5	9	49	0	0
1	6	10	50	1	1
2	7	11	51	2	2
3	8	12	52	0	3
4	9	0	53	1	4
5	10	1	54	2	5
6	0	2	55	0	6
0	1	3	56	1	7
1	2	4	57	2	8
2	3	5	58	0	9
3	4	6	59	1	10
4	5	7	60	2	11
5	6	8	61	0	12
6	7	9	62	1	13
0	8	10	63	2	14
1	9	11	64	0	15
2	10	12	65	1	16
3	0	0	66	2	17
4	1	1	67	0	18
5	2	2	68	1	19
6	3	3	69	2	20
0	4	4	70	0	0
1	5	5	71	1	1
2	6	6	72	2	2
3	7	7	73	0	3
4	8	8	74	1	4
5	9	9	75	2	5
6	10	10	76	0	6
0	0	11	0	1	7
1	1	12	1	2	8
2	2	0	2	0	9
3	3	1	3	1	10
4	4	2	4	2	11
5	5	3	5	0	12
6	6	4	6	1	13
0	7	5	7	2	14
1	8	6	8	0	15
2	9	7	9	1	16
3	10	8	10	2	17
4	0	9	11	0	18
5	1	10	12	1	19
6	2	11	13	2	20
0	3	12	14	0	0
1	4	0	15	1	1
2	5	1	16	2	2
3	6	2	17	0	3
4	7	3	18	1	4
5	8	4	19	2	5
6	9	5	20	0	6
0	10	6	21	1	7
1	0	7	22	2	8
2	1	8	23	0	9
3	2	9	24	1	10
4	3	10	25	2	11
5	4	11	26	0	12
6	5	12	27	1	13
0	6	0	28	2	14
1	7	1	29	0	15
2	8	2	30	1	16
3	9	3	31	2	17
4	10	4	32	0	18
5	0	5	33	1	19
6	1	6	34	2	20
0	2	7	35	0	0
1	3	8	36	1	1
2	4	9	37	2	2
3	5	10	38	0	3
4	6	11	39	1	4
5	7	12	40	2	5
6	8	0	41	0	6
0	9	1	42	1	7
1	10	2	43	2	8
2	0	3	44	0	9
3	1	4	45	1	10
4	2	5	46	2	11
5	3	6	47	0	12
6	4	7	48	1	13
0	5	8	49	2	14
1	6	9	50	0	15
2	7	10	51	1	16
3	8	11	52	2	17
4	9	12	53	0	18
5	10	0	54	1	19
6	0	1	55	2	20
0	1	2	56	0	0
1	2	3	57	1	1
2	3	4	58	2	2
3	4	5	59	0	3
4	5	6	60	1	4
5	6	7	61	2	5
6	7	8	62	0	6
0	8	9	63	1	7
1	9	10	64	2	8
2	10	11	65	0	9
3	0	12	66	1	10
4	1	0	67	2	11
5	2	1	68	0	12
6	3	2	69	1	13
0	4	3	70	2	14
1	5	4	71	0	15
2	6	5	72	1	16
3	7	6	73	2	17
4	8	7	74	0	18
5	9	8	75	1	19
6	10	9	76	2	20
0	0	10	0	0	0
1	1	11	1	1	1
2	2	12	2	2	2
3	3	0	3	0	3
4	4	1	4	1	4
5	5	2	5	2	5
6	6	3	6	0	6
0	7	4	7	1	7
1	8	5	8	2	8
2	9	6	9	0	9
3	10	7	10	1	10
4	0	8	11	2	11
5	1	9	12	0	12
6	2	10	13	1	13
0	3	11	14	2	14
1	4	12	15	0	15
2	5	0	16	1	16
3	6	1	17	2	17
4	7	2	18	0	18
5	8	3	19	1	19
6	9	4	20	2	20
0	10	5	21	0	0
1	0	6	22	1	1
2	1	7	23	2	2
3	2	8	24	0	3
4	3	9	25	1	4
5	4	10	26	2	5
6	5	11	27	0	6
0	6	12	28	1	7
1	7	0	29	2	8
2	8	1	30	0	9
3	9	2	31	1	10
4	10	3	32	2	11
5	0	4	33	0	12
6	1	5	34	1	13
0	2	6	35	2	14
1	3	7	36	0	15
2	4	8	37	1	16
3	5	9	38	2	17
4	6	10	39	0	18
5	7	11	40	1	19
6	8	12	41	2	20
0	9	0	42	0	0
1	10	1	43	1	1
2	0	2	44	2	2
3	1	3	45	0	3
4	2	4	46	1	4
5	3	5	47	2	5
6	4	6	48	0	6
0	5	7	49	1	7
1	6	8	50	2	8
2	7	9	51	0	9
3	8	10	52	1	10
4	9	11	53	2	11
5	10	12	54	0	12
6	0	0	55	1	13
0	1	1	56	2	14
1	2	2	57	0	15
2	3	3	58	1	16
3	4	4	59	2	17
4	5	5	60	0	18
5	6	6	61	1	19
6	7	7	62	2	20
0	8	8	63	0	0
1	9	9	64	1	1
2	10	10	65	2	2
3	0	11	66	0	3
4	1	12	67	1	4
5	2	0	68	2	5
6	3	1	69	0	6
0	4	2	70	1	7
1	5	3	71	2	8
2	6	4	72	0	9
3	7	5	73	1	10
4	8	6	74	2	11
5	9	7	75	0	12
6	10	8	76	1	13
0	0	9	0	2	14
1	1	10	1	0	15
2	2	11	2	1	16
3	3	12	3	2	17
4	4	0	4	0	18
5	5	1	5	1	19
6	6	2	6	2	20
0	7	3	7	0	0
1	8	4	8	1	1
2	9	5	9	2	2
3	10	6	10	0	3
4	0	7	11	1	4
5	1	8	12	2	5
6	2	9	13	0	6
0	3	10	14	1	7
1	4	11	15	2	8
2	5	12	16	0	9
3	6	0	17	1	10
4	7	1	18	2	11
5	8	2	19	0	12
6	9	3	20	1	13
0	10	4	21	2	14
1	0	5	22	0	15
2	1	6	23	1	16
3	2	7	24	2	17
4	3	8	25	0	18
5	4	9	26	1	19
6	5	10	27	2	20
0	6	11	28	0	0
1	7	12	29	1	1
2	8	0	30	2	2
3	9	1	31	0	3
4	10	2	32	1	4
5	0	3	33	2	5
6	1	4	34	0	6
0	2	5	35	1	7
1	3	6	36	2	8
2	4	7	37	0	9
3	5	8	38	1	10
4	6	9	39	2	11
5	7	10	40	0	12
6	8	11	41	1	13
0	9	12	42	2	14
1	10	0	43	0	15
2	0	1	44	1	16
3	1	2	45	2	17
4	2	3	46	0	18
5	3	4	47	1	19
6	4	5	48	2	20
0	5	6	49	0	0
1	6	7	50	1	1
2	7	8	51	2	2
3	8	9	52	0	3
4	9	10	53	1	4
5	10	11	54	2	5
6	0	12	55	0	6
0	1	0	56	1	7
1	2	1	57	2	8
2	3	2	58	0	9
3	4	3	59	1	10
4	5	4	60	2	11
5	6	5	61	0	12
6	7	6	62	1	13
0	8	7	63	2	14
1	9	8	64	0	15
2	10	9	65	1	16
3	0	10	66	2	17
4	1	11	67	0	18
5	2	12	68	1	19
6	3	0	69	2	20
0	4	1	70	0	0
1	5	2	71	1	1
2	6	3	72	2	2
3	7	4	73	0	3
4	8	5	74	1	4
5	9	6	75	2	5
6	10	7	76	0	6
0	0	8	0	1	7
1	1	9	1	2	8
2	2	10	2	0	9
3	3	11	3	1	10
4	4	12	4	2	11
5	5	0	5	0	12
6	6	1	6	1	13
0	7	2	7	2	14
1	8	3	8	0	15
2	9	4	9	1	16
3	10	5	10	2	17
4	0	6	11	0	18
5	1	7	12	1	19
6	2	8	13	2	20
0	3	9	14	0	0
1	4	10	15	1	1
\.

SELECT pg_catalog.setval('public.ree_repair_ids', 1, true);

SELECT pg_catalog.setval('public.ree_rule_ids', 21, true);

SELECT pg_catalog.setval('public.ree_run_ids', 2, true);

ALTER TABLE ONLY public.orders
    ADD CONSTRAINT orders_pkey PRIMARY KEY (id);

ALTER TABLE ONLY public.people
    ADD CONSTRAINT people_pkey PRIMARY KEY (id);

ALTER TABLE ONLY public.products
    ADD CONSTRAINT products_pkey PRIMARY KEY (id);

ALTER TABLE ONLY public.orders
    ADD CONSTRAINT orders_product_id_fkey FOREIGN KEY (product_id) REFERENCES public.products(id);


-- Makes the sentences follow their documents, once the counts no longer need them.
delete from lm_kept_sentences where document_id not in (select document_id from lm_kept_documents);

insert into lm_kept_sentences by name
from lm_sentences semi join lm_kept_documents using (document_id);

delete from lm_sentences where document_id not in (select document_id from lm_documents);
